"""With `turn_detection`, the server decides when the user has finished, and the wait is the one that a caller feels."""

import time

import numpy
import pytest

from pytest_mmeval import Audio, SampleError
from pytest_mmeval.media.degradations.conditions import parse_conditions
from pytest_mmeval.models.realtime import connection, pacing, turn
from pytest_mmeval.models.realtime.speech_end import end_of_speech
from support.asking import Asking
from support.realtime import RATE, Say, clip, error

DETECTION = {"turn_detection": {"type": "server_vad", "silence_duration_ms": 100}}
# Speech with a pause that the server takes for its end.
HESITANT = clip(0.1, 0.5, 0.1)


@pytest.fixture(autouse=True)
def little_patience(monkeypatch):
    monkeypatch.setattr(connection, "_LONGEST_SILENCE", 0.5)
    monkeypatch.setattr(turn, "_SECOND_THOUGHT_SECONDS", 0.2)


def asking(server, **options):
    return Asking(server.spec, api="realtime", params=DETECTION, **options)


@pytest.mark.parametrize("trailing", [0, 0.6])
def test_the_clip_goes_at_the_pace_of_speech_and_the_wait_runs_from_the_end_of_that(realtime, trailing):
    realtime.script(Say(delay=0.1))
    run = asking(realtime)
    reply = run(lambda model: model.ask(clip(0.4, trailing), "Be brief."))
    ended = time.perf_counter()
    events = realtime.sessions[0].events
    configured = events[0][0]
    assert {event["type"] for _, event in events[3:]} == {"input_audio_buffer.append"}
    assert realtime.asked[0][0] == ("user", "Be brief.")
    # The server waits through 0.1 s of silence, and then thinks for as long.
    assert 0.12 < reply.first_audio <= reply.seconds < ended - configured - 0.39
    assert (reply.text, reply.interrupted) == ("yes", False)
    assert run.sample.times.for_record(1)["interrupted"] == 0


def test_a_reply_that_cuts_in_is_interrupted_and_has_no_time(realtime):
    realtime.script(Say("too soon", lasts=5))
    first = asking(realtime)
    reply = first(lambda model: model.ask(HESITANT))
    assert (reply.text, reply.interrupted, reply.first_audio, reply.first_token) == ("yes", True, None, None)
    assert reply.seconds > HESITANT.seconds
    assert first.sample.usage["model"]["input_tokens"] == 200
    second = asking(realtime, reuse=first, offline=True)
    assert second(lambda model: model.ask(HESITANT)).interrupted
    assert second.sample.times.for_record(1) == {"interrupted": 1, "total": 1}


@pytest.mark.parametrize(("lasts", "names"), [(0, ["book"]), (5, [])])
def test_a_call_that_cut_in_stands_unless_it_was_cancelled(realtime, lasts, names):
    realtime.script(Say("", [("book", {})], lasts=lasts), "I cannot do that.")
    reply = asking(realtime)(lambda model: model.ask(HESITANT, tools=[{"name": "book"}]))
    assert ([call.name for call in reply.tool_calls], reply.interrupted) == (names, True)


def test_a_server_that_answers_half_of_the_speech_and_ignores_the_rest_has_interrupted(realtime):
    def deafened(session):
        realtime.is_deaf = True
        return "half"

    realtime.respond = deafened
    reply = asking(realtime)(lambda model: model.ask(HESITANT))
    assert (reply.text, reply.interrupted, reply.first_audio) == ("half", True, None)


def test_a_response_that_is_dropped_before_it_makes_a_sound_is_no_interruption(realtime):
    realtime.script(Say("never said", delay=5))

    async def body(model):
        reply = await model.ask(HESITANT)
        await model.ask("And?", after=reply)
        return reply

    reply = asking(realtime)(body)
    assert (reply.text, reply.interrupted) == ("yes", False)
    assert reply.first_audio > 0.02
    assert realtime.asked[-1] == [("user", 0.7), ("assistant", "yes"), ("user", "And?")]


def test_a_server_that_misses_the_speech_is_silent_and_not_fast(realtime):
    async def body(model):
        first = await model.ask(clip(0.1))
        realtime.is_deaf = True
        return await model.ask(clip(0.1), after=first)

    run = asking(realtime)
    assert run(body).finish == "silent"
    assert run.sample.times.for_record(1) == {"total": 1}
    assert len(realtime.sessions) == 1


@pytest.mark.parametrize("params", [{}, DETECTION])
@pytest.mark.parametrize("nothing", [Say(""), Say(audio=bytes(2400)), error(code="content_policy_violation")])
def test_a_prompt_reply_that_says_nothing_is_not_fast_either(realtime, params, nothing):
    realtime.script(nothing)

    async def body(model):
        await model.ask(clip(0.1))
        await model.ask("Hello?")

    first = Asking(realtime.spec, api="realtime", params=params)
    first(body)
    again = Asking(realtime.spec, api="realtime", params=params, reuse=first, offline=True)
    again(body)
    for run in (first, again):
        assert (run.sample.times.for_record(1), run.sample.tallies["untimed_replies"]) == ({"total": 1}, 1)


@pytest.mark.parametrize("hears_end", [True, False])
def test_a_server_that_heard_the_speech_and_never_answers_is_at_fault(realtime, hears_end):
    realtime.respond = lambda session: lambda session: None
    params = {"turn_detection": {"type": "server_vad"}}
    if not hears_end:
        never = {"audio": {"input": {"turn_detection": {"type": "server_vad", "silence_duration_ms": 60_000}}}}
        realtime.settle = lambda settings: settings | never
    with pytest.raises(SampleError, match="--request-timeout"):
        Asking(realtime.spec, api="realtime", params=params, timeout=0.8, retries=0)(lambda model: model.ask(clip(0.1)))


def test_earlier_clips_are_history_and_get_no_answer_of_their_own(realtime):
    asking(realtime)(lambda model: model.ask(clip(0.1), examples=[(clip(0.2, 0.3), "no")]))
    ((example, answer, _),) = realtime.asked
    assert (example, answer) == (("user", 0.5), ("assistant", "no"))


def test_a_server_that_always_detects_turns_cannot_be_given_earlier_clips(realtime):
    realtime.settle = lambda settings: settings | {"audio": {"input": DETECTION}}
    with pytest.raises(SampleError, match="cannot be given earlier ones"):
        asking(realtime)(lambda model: model.ask(clip(0.1), examples=[(clip(0.2), "no")]))


@pytest.mark.parametrize("seed", range(30))
def test_the_end_of_speech_is_found_under_noise_and_before_a_click(seed):
    dice = numpy.random.default_rng(seed)
    spoken, trailing = dice.uniform(0.5, 3), dice.choice([0, 0.5, 2])
    moments = numpy.arange(round(spoken * RATE)) / RATE
    syllables = 0.2 + 0.8 * numpy.cos(2 * numpy.pi * 2 * (moments - spoken + 0.05)) ** 2
    samples = numpy.concatenate([numpy.sin(moments * 1500) * syllables, numpy.zeros(round(trailing * RATE))])
    samples += dice.normal(0, dice.choice([0, 0.003, 0.03, 0.1]), len(samples))
    if trailing:
        samples[-RATE // 10 : -RATE // 10 + 100] = 1
    samples = numpy.concatenate([samples, numpy.zeros(dice.choice([0, RATE]))]) * dice.choice([0.01, 0.5]) + 0.01
    assert end_of_speech(samples, RATE) == pytest.approx(spoken, abs=0.03)


def test_a_degraded_clip_ends_where_the_clean_one_does(tmp_path):
    (babble,) = parse_conditions(["babble:0"])
    (other := tmp_path / "other.wav").write_bytes(clip(0.1, 0.1, 0.1, 0.1, 0.5, 0.1).data)
    degraded = babble.apply(clip(0.3, 0.7), 0, [Audio(other)])
    assert end_of_speech(degraded.samples(RATE), RATE) > 0.5
    assert end_of_speech(pacing._clearest(degraded).samples(RATE), RATE) == pytest.approx(0.3, abs=0.02)


def test_gates_and_the_summary_count_an_interruption(realtime, project):
    project.write("plain.wav", clip(0.1).data)
    project.write("hesitant.wav", HESITANT.data)
    project.write("calls.csv", "id,clip\nplain,plain.wav\nhesitant,hesitant.wav\n")
    project.write(
        "test_calls.py",
        """
        from pytest_mmeval import benchmark

        @benchmark("calls", data="calls.csv", audio="clip")
        async def test_calls(sample, model, score):
            score.expect("accuracy", (await model.ask(sample.audio)).text == "yes")
        """,
    )
    gates = ["calls.interrupted <= 60%", "min(calls.first_audio) <= 60", "calls.interrupted <= 10%"]
    gates += ["calls.first_audio <= 60", "max(calls.first_audio) <= 60", "max(calls.turn_latency) <= 60"]
    args = [f"--model={realtime.spec}", "--api=realtime", "--param=turn_detection=server_vad", "-n2"]
    run = project.pytest(*args, *(f"--gate={gate}" for gate in gates))
    assert run.verdicts == [True, True, False, False, False, False], run
    assert "50.0% interrupted" in run.out
    assert "1 reply cut in on the user or never came" in run.out
