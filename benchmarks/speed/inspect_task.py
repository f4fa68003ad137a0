"""The same questions in Inspect AI, with its defaults."""

import inspect_ai
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageUser, ContentAudio, ContentText
from inspect_ai.scorer import match
from inspect_ai.solver import generate
from workload import QUESTIONS, ROWS, URL, prompt

samples = [
    Sample(
        id=row["id"],
        input=[
            ChatMessageUser(
                content=[
                    ContentAudio(audio=str(QUESTIONS.parent / row["audio_id"]), format="wav"),
                    ContentText(text=prompt(row)),
                ]
            )
        ],
        target="ABCD"[row["choices"].index(row["answer"])],
    )
    for row in ROWS
]
task = inspect_ai.Task(dataset=samples, solver=generate(), scorer=match())
(log,) = inspect_ai.eval(task, model="openai-api/local/m", model_base_url=URL, model_args={"api_key": "none"})
assert log.status == "success", log.error
