"""JUnit XML from a run folder, laid out as pytest's own, for runs that `mmeval merge` joined."""

from xml.etree import ElementTree

from pytest_mmeval.gates.verdict import verdict
from pytest_mmeval.runs.record import Record
from pytest_mmeval.runs.run import Run
from pytest_mmeval.text import printable

GATE_NODE = "mmeval::gate[{}]"
# A property of the test suite. The cases alone do not give the verdict, as a tolerated error is a JUnit error too.
VERDICT_PROPERTY = "mmeval.verdict"


def properties(record: Record) -> list[tuple[str, object]]:
    """What a sample's test case carries."""
    return [("mmeval.outcome", record.outcome), *record.scores.items()]


def junit(run: Run) -> bytes:
    suite = ElementTree.Element("testsuite", name="pytest")
    of_suite = ElementTree.SubElement(suite, "properties")
    ElementTree.SubElement(of_suite, "property", name=VERDICT_PROPERTY, value=verdict(run.header).word)
    tags = {
        "missed": "failure" if run.header["strict_samples"] else "skipped",
        "failed": "failure",
        "error": "error",
    }
    rivals = {part.plan.key for part in run.parts if part.plan.is_rival}
    for record in run.records:
        case = _case(suite, record.nodeid, record.timing.get("total", 0))
        listed = ElementTree.SubElement(case, "properties")
        for name, value in properties(record):
            ElementTree.SubElement(listed, "property", name=printable(name), value=printable(str(value)))
        tag = tags.get(record.outcome)
        _mark(case, "skipped" if tag == "failure" and record.result_key in rivals else tag, record.message or "")
    for nodeid in run.header["other_failures"]:
        _mark(_case(suite, nodeid if "::" in nodeid else f"mmeval::{nodeid}", 0), "failure", "It failed in a shard.")
    for gate in run.gates:
        case = _case(suite, GATE_NODE.format(gate["name"]), 0)
        if gate["passed"] is None:
            _mark(case, "skipped", gate["message"])
        elif not gate["passed"]:
            _mark(case, "failure", gate["message"])
    for name, tag in (("errors", "error"), ("failures", "failure"), ("skipped", "skipped")):
        suite.set(name, str(len(suite.findall(f"testcase/{tag}"))))
    suite.attrib |= {"tests": str(len(suite.findall("testcase"))), "time": f"{run.header['seconds']:.3f}"}
    root = ElementTree.Element("testsuites", name="pytest tests")
    root.append(suite)
    return bytes(ElementTree.tostring(root, encoding="utf-8", xml_declaration=True))


def _case(suite: ElementTree.Element, nodeid: str, seconds: float) -> ElementTree.Element:
    address, bracket, parameters = printable(nodeid).partition("[")
    path, *names = address.split("::")
    classname = ".".join([path.removesuffix(".py").replace("/", "."), *names[:-1]])
    name = "".join([*names[-1:], bracket, parameters])
    return ElementTree.SubElement(suite, "testcase", classname=classname, name=name, time=f"{seconds:.3f}")


def _mark(case: ElementTree.Element, tag: str | None, message: str) -> None:
    if tag:
        ElementTree.SubElement(case, tag, message=printable(message)).text = printable(message)
