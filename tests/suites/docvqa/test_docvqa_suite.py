import pytest

from support.hub_server import IMAGE, parquet
from support.media import picture


@pytest.mark.slow
def test_the_reference_figure_is_reproduced(project, reference):
    path = reference / "docvqa/docvqa_val_smolvlm2.jsonl"
    run = project.pytest("--suite=docvqa", f"--data={path}", f"--model=file:{path}")
    scores = [record["scores"]["anls"] for record in run.records]
    assert (run.code, len(scores)) == (0, 5349), run
    assert run.means["anls"] == pytest.approx(0.812485, abs=5e-7)
    assert scores.count(0.5) == 73


def test_it_reads_both_configs_of_its_hub_dataset(project, hub, serve):
    row = {"questionId": "7", "question": "Who?", "answers": ["Ada", "Ada L."], "image": {"bytes": picture()}}
    card = "".join(
        f"- config_name: {name}\n  data_files: [{{split: validation, path: {name}.parquet}}]\n"
        for name in ("DocVQA", "InfographicVQA")
    )
    files = {
        "README.md": f"---\nconfigs:\n{card}---\n".encode(),
        "DocVQA.parquet": parquet([{**row, "docId": 3, "question_types": ["form", "layout"]}], {"image": IMAGE}),
        "InfographicVQA.parquet": parquet([{**row, "questionId": "8", "answers": ["Adam"]}], {"image": IMAGE}),
    }
    hub.add("lmms-lab-encoder/DocVQA", files)
    server = serve(lambda request: "ada")
    run = project.pytest("--suite=docvqa", "--data=hub", "-m", "validation or infographic", f"--model={server.spec}")
    assert {id: record["scores"]["anls"] for id, record in run.by_id.items()} == {"7": 1, "8": 0.75}, run
    assert run.by_id["7"]["tags"] == {"question_types": ["form", "layout"]}
    assert [len(request.media) for request in server.requests] == [1, 1]
