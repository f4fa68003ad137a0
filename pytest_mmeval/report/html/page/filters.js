// Which samples a view lists, and the choices that its filters offer.

const FILTERS = ["result", "outcome", "run", "slice", "flip", "group", "text"];
const OUTCOMES = ["passed", "missed", "failed", "error", "scored", "ungraded"];
const MOST_SLICE_OPTIONS = 500;

const filters = document.getElementById("filters").elements;
const searchTexts = [];

const fold = (string) => string.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
const sliceKey = (tag, value) => JSON.stringify([tag, value]);
const wordsOf = (view) => fold(view.text ?? "").split(/\s+/).filter(Boolean);

/** A tag and a value, or null if someone has mistyped the address. */
function sliceOf(view) {
  try {
    const [tag, value] = JSON.parse(view.slice);
    return [String(tag), String(value)];
  } catch {
    return null;
  }
}

/** What people and models wrote in a sample, without the names of our own fields. */
function searchText(place) {
  const pieces = detailsOf(place).cells.map((cell) => [
    [cell.answer, cell.expected, cell.message, cell.notes, cell.doubts],
    cell.turns?.map((turn) => [turn.text, turn.name, turn.arguments, turn.pieces?.map((piece) => piece.name)]),
    cell.details?.map(([, value]) => value),
    cell.media?.map((media) => media.name),
  ]);
  const { id, tags } = index.rows[place];
  return fold([id, Object.values(tags), pieces].flat(Infinity).join("\n"));
}

const hasWords = (place, words) => words.every((word) => (searchTexts[place] ??= searchText(place)).includes(word));

/** The rows that fit every filter but the text, which needs their details. */
function candidatesOf(view) {
  const slice = sliceOf(view);
  const rowsOf = (groups) => new Set(groups.flatMap(({ rows }) => rows));
  const flipped = rowsOf(index.flips.filter(({ key }) => view.flip === "any" || view.flip === key));
  const grouped = rowsOf(index.groups.filter(({ key }) => view.group === key));
  const hasOutcome = (row) =>
    row.outcomes.some((each, at) => (!view.run || row.runs[at] === Number(view.run)) && (!view.outcome || each.includes(view.outcome)));
  return [...index.rows.keys()].filter((place) => {
    const row = index.rows[place];
    return (
      (!view.result || row.result === Number(view.result)) &&
      hasOutcome(row) &&
      (!slice || (Object.hasOwn(row.tags, slice[0]) && row.tags[slice[0]].includes(slice[1]))) &&
      (!view.flip || flipped.has(place)) &&
      (!view.group || grouped.has(place))
    );
  });
}

/** Fill a select, and hide it if there is nothing to choose. What is chosen is always on offer. */
function offer(name, view, all, options, chosenLabel = view[name]) {
  const select = filters[name];
  select.replaceChildren(new Option(all, ""), ...options);
  select.value = view[name] ?? "";
  if (select.selectedIndex < 0) select.add(new Option(chosenLabel, view[name], true, true));
  select.parentElement.hidden = select.length === 1;
}

function offerChoices(view) {
  const numbered = (labels) => (labels.length > 1 ? labels.map((label, at) => new Option(label, at)) : []);
  const isInResult = (item) => !view.result || item.result === Number(view.result);
  offer("result", view, "All", numbered(index.results.map((result) => result.title)));
  offer("run", view, "Any", numbered(index.runs));

  const rows = index.rows.filter(isInResult);
  const outcomes = rows.flatMap((row) => row.outcomes);
  const present = new Set(outcomes.map(([outcome]) => outcome));
  const misses = distinct(outcomes.map(([, miss]) => miss).filter(Boolean)).sort();
  const kinds = misses.map((miss) => new Option(`missed: ${spaced(miss)}`, miss));
  const withKinds = (outcome) => [new Option(outcome), ...(outcome === "missed" ? kinds : [])];
  offer("outcome", view, "All", OUTCOMES.filter((outcome) => present.has(outcome)).flatMap(withKinds));

  const tags = new Map();
  for (const [tag, values] of rows.flatMap((row) => Object.entries(row.tags))) {
    if (!tags.has(tag)) tags.set(tag, new Set());
    values.forEach((value) => tags.get(tag).add(value));
  }
  const slices = [...tags].map(([tag, values]) => {
    const sorted = [...values].slice(0, MOST_SLICE_OPTIONS).sort(new Intl.Collator("en", { numeric: true }).compare);
    return h("optgroup", { label: tag }, sorted.map((value) => new Option(value, sliceKey(tag, value))));
  });
  offer("slice", view, "All", slices, sliceOf(view)?.[1]);

  const flips = index.flips.filter(isInResult).filter((flip) => flip.rows.length);
  const prefix = (flip) => (index.results.length > 1 ? `${index.results[flip.result].title}: ` : "");
  const pairs = flips.map((flip) => new Option(prefix(flip) + flip.label, flip.key));
  offer("flip", view, "Flipped or not", pairs.length ? [new Option("Between any runs", "any"), ...pairs] : []);

  // A group is chosen by its link elsewhere on the page, and is named here.
  offer("group", view, "All", [], index.groups.find(({ key }) => key === view.group)?.label);
  if (filters.text.value !== (view.text ?? "")) filters.text.value = view.text ?? "";
}
