// A sample's line in the list.

/** Names a row in the page's address. */
const rowKey = ({ result, repeat, id }) => `${result}.${repeat}.${id}`;

/** Of an answer in parts, those that are not as expected. */
function differing(cell) {
  const fields = cell.fields?.filter(([, read, expected]) => read !== expected);
  return fields?.length ? fields.map(([name, read]) => `${name}: ${read}`).join("\n") : null;
}

/** The headline's value if it is a number, and what was read, or else the reply or the error. */
function gist(cell, [outcome], result) {
  const value = cell.scores?.find(([name]) => name === result.headline)?.[1];
  const reply = cell.turns?.findLast((turn) => turn.role === "assistant")?.text;
  const said = outcome === "error" ? cell.message : (differing(cell) ?? cell.answer ?? reply ?? cell.message);
  return [value && !["yes", "no"].includes(value) && h("b.value", {}, `${value} `), cell.alignment ? edits(cell.alignment.slice(0, 40), result) : brief(said ?? "")];
}

const brief = (string) => string.slice(0, 200).replaceAll("\n", " · ");

function sampleRow(place) {
  const [row, details] = [index.rows[place], detailsOf(place)];
  const result = index.results[row.result];
  const about = [index.results.length > 1 && result.title, Object.values(row.tags).flat()].flat().filter(Boolean);
  const expected = distinct(details.cells.map((cell) => cell.expected).filter((each) => each != null));
  const verdicts = index.runs.map((_, run) => {
    const at = row.runs.indexOf(run);
    const found = at >= 0 && [
      outcomePill(row.outcomes[at]),
      details.cells[at].was && h("span.was.muted", {}, `(baseline: ${details.cells[at].was[0][1]})`),
      h("span.clip", {}, gist(details.cells[at], row.outcomes[at], result)),
    ];
    const name = severalRuns && runName(run);
    if (name) name.classList.add("clip");
    return h("span.verdict", {}, name, found || h("span.muted", {}, "not run"));
  });
  const summary = h(
    "summary",
    {},
    h(
      "span",
      {},
      h("b.clip.id", { title: row.id }, row.id, row.repeat > 0 && h("small.muted", {}, ` repeat ${row.repeat}`)),
      h("small.clip.muted", {}, about.join(" · ")),
    ),
    h(
      "span.clip.expected",
      {},
      expected.length > 0 && h("span.prefix.muted", {}, "expected "),
      expected.length > 1 ? h("i", {}, "differs between runs") : brief(expected[0] ?? ""),
    ),
    verdicts,
  );
  const element = h("details.sample", {}, summary);
  element.dataset.key = rowKey(row);
  element.ontoggle = () => {
    if (element.open && element.children.length === 1) element.append(sampleDetail(row, details));
    if (!element.open) element.querySelectorAll("audio").forEach((audio) => audio.pause());
  };
  return element;
}

