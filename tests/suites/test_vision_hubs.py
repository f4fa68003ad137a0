"""The four vision suites, on loopback copies of their Hub datasets. One run, since `datasets` is slow to load."""

from support.hub_server import IMAGE, parquet
from support.media import picture

ONE, TWO = ({"bytes": picture(seed=seed), "path": None} for seed in (1, 2))
SEVEN = {f"image_{number}": IMAGE for number in range(1, 8)}
QUESTION = {**dict.fromkeys(SEVEN), "question": "<image 1> or <image 2>?", "image_1": ONE, "image_2": TWO}


def card(configs):
    """`configs` gives each config's one split, and the file that holds it."""
    entries = (
        f"- config_name: {name}\n  data_files: [{{split: {split}, path: {path}}}]\n"
        for name, (split, path) in configs.items()
    )
    return f"---\nconfigs:\n{''.join(entries)}---\n".encode()


def test_each_suite_reads_its_hub_dataset(project, hub, serve):
    mmmu = [
        {**QUESTION, "id": "validation_Art_Theory_1", "options": "['B', 'A']", "answer": "A"},
        {**QUESTION, "id": "validation_Math_2", "options": "[]", "answer": "['1', 'one']", "question_type": "open"},
    ]
    mmmu[0]["question_type"] = "multiple-choice"
    hub.add("lmms-lab-encoder/MMMU", {"data/validation-00000-of-00001.parquet": parquet(mmmu, SEVEN)})
    pro = {**QUESTION, "id": "test_Art_1", "options": "['x', 'y']", "answer": "B", "subject": "Art"}
    configs = {"standard (10 options)": ("test", "ten/test.parquet"), "vision": ("test", "vision/test.parquet")}
    hub.add("MMMU/MMMU_Pro", {"README.md": card(configs), "ten/test.parquet": parquet([pro], SEVEN)})
    chart = {"type": "human_test", "question": "How many?", "answer": "1", "image": ONE}
    hub.add("lmms-lab-encoder/ChartQA", {"data/test-00000-of-00001.parquet": parquet([chart] * 2, {"image": IMAGE})})
    text = {"image_id": "a", "question_id": 7, "question": "What?", "answers": ["one"] * 10, "image": ONE}
    hub.add("lmms-lab-encoder/textvqa", {"data/validation-00000-of-00001.parquet": parquet([text], {"image": IMAGE})})
    asked = {"id": "0", "question_id": "1", "question": "Is there a dog?", "answer": "yes", "image": ONE}
    pope = parquet([{**asked, "category": name} for name in ("random", "popular")], {"image": IMAGE})
    configs = {"Full": ("random", "Full/random.parquet"), "default": ("test", "data/test.parquet")}
    hub.add(
        "lmms-lab-encoder/POPE", {"README.md": card(configs), "data/test.parquet": pope, "Full/random.parquet": pope}
    )

    server = serve(lambda request: "Yes" if "dog" in request.text else "A" if "(A)" in request.text else "1")
    everything = "validation or pro or chartqa or pope"
    run = project.pytest("--suite=mmmu,chartqa,textvqa,pope", "--data=hub", "-m", everything, f"--model={server.spec}")

    assert run.code == 0, run
    assert {record["id"]: record["outcome"] for record in run.records if record["suite"] != "chartqa"} == {
        **dict.fromkeys(["validation_Art_Theory_1", "validation_Math_2", "7", "random-1", "popular-1"], "passed"),
        "test_Art_1": "missed",
    }
    assert [record["outcome"] for record in run.records if record["suite"] == "chartqa"] == ["passed"] * 2
    assert run.by_id["validation_Art_Theory_1"]["tags"]["discipline"] == "Art and Design"
    assert sorted(len(request.media) for request in server.requests) == [1] * 5 + [2] * 3
