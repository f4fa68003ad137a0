// The list of samples: its filters and its pages. Only one page of rows is ever in the document.

const PAGE_ROWS = 50;
const MOST_SLICE_OPTIONS = 500;
const OUTCOMES = ["passed", "missed", "failed", "error", "ungraded"];

const filters = document.getElementById("filters").elements;
const rowsElement = document.getElementById("rows");
const searchTexts = [];
let matching = [];
let firstShown = 0;
let latestView = 0;

const fold = (string) => string.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
const sliceKey = (tag, value) => JSON.stringify([tag, value]);
const isInResult = (item) => filters.result.value === "" || item.result === Number(filters.result.value);

/** What people and models wrote in a sample, without the names of our own fields. */
function searchText(place) {
  const { id, cells } = detailsOf(place);
  const pieces = cells.map((cell) => [
    [cell.answer, cell.expected, cell.message, cell.warnings],
    cell.turns?.map((turn) => [turn.text, turn.name, turn.arguments]),
    cell.details?.map(([, value]) => value),
    cell.media?.map((media) => media.name),
  ]);
  return fold([id, Object.values(index.rows[place].tags), pieces].flat(Infinity).join("\n"));
}

/** Fill a select, keeping its choice if that is still on offer, and hide it if there is nothing to choose. */
function offer(select, all, options) {
  const chosen = select.value;
  select.replaceChildren(new Option(all, ""), ...options);
  select.value = chosen;
  if (select.selectedIndex < 0) select.value = "";
  select.parentElement.hidden = options.length === 0;
}

function offerChoices() {
  const rows = index.rows.filter(isInResult);
  const outcomes = rows.flatMap((row) => row.outcomes);
  const present = new Set(outcomes.map(([outcome]) => outcome));
  const misses = distinct(outcomes.map(([, miss]) => miss).filter(Boolean)).sort();
  const kinds = misses.map((miss) => new Option(`missed: ${spaced(miss)}`, miss));
  const withKinds = (outcome) => [new Option(outcome), ...(outcome === "missed" ? kinds : [])];
  offer(filters.outcome, "All", OUTCOMES.filter((outcome) => present.has(outcome)).flatMap(withKinds));

  const tags = new Map();
  for (const [tag, values] of rows.flatMap((row) => Object.entries(row.tags))) {
    if (!tags.has(tag)) tags.set(tag, new Set());
    values.forEach((value) => tags.get(tag).add(value));
  }
  const groups = [...tags].map(([tag, values]) => {
    const sorted = [...values].slice(0, MOST_SLICE_OPTIONS).sort(new Intl.Collator("en", { numeric: true }).compare);
    return h("optgroup", { label: tag }, sorted.map((value) => new Option(value, sliceKey(tag, value))));
  });
  offer(filters.slice, "All", groups);

  const flips = index.flips.filter(isInResult).filter((flip) => flip.rows.length);
  const prefix = (flip) => (index.results.length > 1 ? `${index.results[flip.result].title}: ` : "");
  const pairs = flips.map((flip) => new Option(prefix(flip) + flip.label, flip.key));
  offer(filters.flip, "Flipped or not", pairs.length ? [new Option("Between any runs", "any"), ...pairs] : []);
  const mistakes = index.mistakes.filter(isInResult);
  offer(filters.mistake, "Any or none", mistakes.map((each) => new Option(prefix(each) + each.label, each.key)));
}

/** Draw once these rows' details are there, unless the reader has asked for something else by then. */
async function withDetails(places, draw) {
  const [view, pending] = [++latestView, loadDetails(places)];
  if (pending.length) {
    showMessage("Loading…");
    const failure = await Promise.all(pending).then(() => null, (error) => error);
    if (view !== latestView) return;
    if (failure) return showMessage(failure.message);
  }
  draw();
}

function showMessage(message) {
  rowsElement.replaceChildren(h("p.empty.muted", {}, message));
  document.getElementById("count").textContent = "";
}

function applyFilters() {
  const [outcome, run, flip] = [filters.outcome.value, filters.run.value, filters.flip.value];
  const words = fold(filters.text.value).split(/\s+/).filter(Boolean);
  const slice = filters.slice.value && JSON.parse(filters.slice.value);
  const flipped = new Set(index.flips.filter(({ key }) => flip === "any" || flip === key).flatMap(({ rows }) => rows));
  const mistaken = new Set(index.mistakes.find(({ key }) => key === filters.mistake.value)?.rows);
  const hasOutcome = (row) =>
    row.outcomes.some((each, at) => (!run || row.runs[at] === Number(run)) && (!outcome || each.includes(outcome)));
  const candidates = [...index.rows.keys()].filter((place) => {
    const row = index.rows[place];
    return (
      isInResult(row) &&
      hasOutcome(row) &&
      (!slice || (Object.hasOwn(row.tags, slice[0]) && row.tags[slice[0]].includes(slice[1]))) &&
      (!flip || flipped.has(place)) &&
      (!filters.mistake.value || mistaken.has(place))
    );
  });
  const hasWords = (place) => words.every((word) => (searchTexts[place] ??= searchText(place)).includes(word));
  matching = [];
  setPage(0);
  withDetails(words.length ? candidates : [], () => {
    matching = candidates.filter(hasWords);
    showPage(0);
  });
}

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
      h("b.clip.id", { title: details.id }, details.id, details.repeat > 0 && h("small.muted", {}, ` repeat ${details.repeat}`)),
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
  element.ontoggle = () => {
    if (element.open && element.children.length === 1) element.append(sampleDetail(row, details));
    if (!element.open) element.querySelectorAll("audio").forEach((audio) => audio.pause());
  };
  return element;
}

function setPage(first) {
  firstShown = first;
  for (const button of document.querySelectorAll("[data-turn]")) {
    const next = first + button.dataset.turn * PAGE_ROWS;
    button.hidden = matching.length <= PAGE_ROWS;
    button.disabled = next < 0 || next >= matching.length;
  }
}

function showPage(first) {
  setPage(first);
  const shown = matching.slice(first, first + PAGE_ROWS);
  return withDetails(shown, () => {
    shown.length ? rowsElement.replaceChildren(...shown.map(sampleRow)) : showMessage("No sample matches.");
    const order = shown.length > 1 && shown.every((place) => index.results[index.rows[place].result].worstFirst) ? ", the worst first" : "";
    const range = matching.length > PAGE_ROWS ? `; showing ${commas(first + 1)} to ${commas(first + shown.length)}` : "";
    document.getElementById("count").textContent = `${commas(matching.length)} of ${commas(index.rows.length)}${order}${range}`;
  });
}

async function turnPage(by) {
  await showPage(firstShown + by * PAGE_ROWS);
  document.getElementById("samples").scrollIntoView();
  rowsElement.querySelector("summary")?.focus({ preventScroll: true });
}

/** Show just these samples. With nothing asked for, show them all. */
function filterBy({ result = "", outcome = "", flip = "", mistake = "", tag, value }) {
  filters.text.value = filters.run.value = "";
  filters.result.value = index.results.length > 1 ? result : "";
  offerChoices();
  filters.outcome.value = outcome;
  filters.flip.value = flip;
  filters.mistake.value = mistake;
  const slice = tag === undefined ? "" : sliceKey(tag, value);
  if (![...filters.slice.options].some((option) => option.value === slice)) filters.slice.add(new Option(value, slice));
  filters.slice.value = slice;
  applyFilters();
}

function startSamples() {
  const numbered = (labels) => (labels.length > 1 ? labels.map((label, at) => new Option(label, at)) : []);
  offer(filters.result, "All", numbered(index.results.map((result) => result.title)));
  offer(filters.run, "Any", numbered(index.runs));
  const columns = document.getElementById("columns");
  columns.parentElement.style.setProperty("--runs", index.runs.length);
  columns.parentElement.classList.toggle("crowded", index.runs.length > 5);
  columns.append(h("span", {}, "Sample"), h("span", {}, "Expected"));
  columns.append(...index.runs.map((_, run) => (severalRuns ? runName(run) : h("span", {}, "Outcome and answer"))));
  filterBy({});
}
