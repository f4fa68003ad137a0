// A sample's line in the list.

/** Names a row in the page's address. */
const rowKey = ({ result, repeat, id }) => `${result}.${repeat}.${id}`;

/** For an answer with named fields, the fields that are not as expected. */
function differing(cell) {
  const fields = cell.fields?.filter(([, , , isRight]) => !isRight);
  return fields?.length ? fields.map(([name, read]) => `${name}: ${read}`).join("\n") : null;
}

/** What the list is sorted by, and the headline's value unless the outcome already tells it. */
function figures(cell, outcome, result) {
  const headline = cell.scores?.find(([name]) => name === result.headline);
  const isTold = outcome !== "scored" && ["yes", "no"].includes(headline?.[1]);
  return distinct([cell.harm, !isTold && headline?.join(" ")].filter(Boolean)).join(" · ");
}

/** A run's result in one line: its figures, and then what was read. An error or a refusal shows its own text. */
function gist(cell, [outcome], result) {
  const reply = cell.turns?.findLast((turn) => turn.role === "assistant" && !turn.example);
  const noAnswer = reply?.finish && reply.finish !== "stop" && reply.text;
  const answer = differing(cell) ?? cell.answer ?? reply?.text ?? cell.message;
  const said = outcome === "error" ? cell.message : noAnswer || answer;
  const words = cell.alignment && !noAnswer ? edits(cell.alignment.slice(0, 40), result) : brief(said ?? "");
  const value = figures(cell, outcome, result);
  return [value && h("b.value", {}, `${value} `), words];
}

const baselineText = (was) => `${was.map(([name, value]) => `${name} was ${value}`).join(", ")} in the baseline`;

const brief = (string) => string.slice(0, 200).replaceAll("\n", " · ");

function sampleRow(place) {
  const [row, details] = [index.rows[place], detailsOf(place)];
  const result = index.results[row.result];
  const about = [index.results.length > 1 && result.title, Object.values(row.tags).flat()].flat().filter(Boolean);
  const expected = distinct(details.cells.map((cell) => cell.expected).filter((each) => each != null));
  const verdicts = index.runs.map((_, run) => {
    const at = row.runs.indexOf(run);
    const cell = details.cells[at];
    const found = at >= 0 && [
      outcomePill(row.outcomes[at]),
      cell.doubts && h("span.pill.bad", {}, "doubted"),
      h("span", {}, h("span.clip", {}, gist(cell, row.outcomes[at], result)), cell.was && h("small.was.muted", {}, baselineText(cell.was))),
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
    if (element.open && element.children.length === 1) watchClipping(element.appendChild(sampleDetail(row, details)));
    if (!element.open) playersIn(element).forEach((each) => each.pause());
  };
  return element;
}

