// One sample, opened: what the model was given, and what each run made of it.

const ROLES = { system: "System prompt", user: "Prompt", transcript: "Transcript", assistant: "Reply", judge: "Judge" };
const UNCHECKED = "may have changed since the run (no digest)";

const text = (content) => h("div.text", {}, content === "" ? h("i.muted", {}, "empty") : content);
const alertOf = (tone, message) => h(`p.alert.lines.${tone}`, {}, message);
const chips = (pairs) => h("ul.chips", {}, pairs.map(([name, value]) => h("li", {}, `${name} `, h("b", {}, value))));
const block = (title, aside, ...content) => h("div", {}, h("h4", {}, title, aside ? h("span", {}, aside) : null), content);

/** As an image, an SVG can neither run a script nor fetch anything. */
function drawing(svg, alt) {
  return h("img.drawing", { alt, src: `data:image/svg+xml;charset=utf-8,${encodeURIComponent(svg)}` });
}

function turnBlock(turn) {
  const element = turn.role === "tool" ? toolBlock(turn) : block(ROLES[turn.role] ?? turn.role, aside(turn), content(turn), asItCame(turn));
  element.classList.toggle("example", Boolean(turn.example));
  return element;
}

/** The text with its thinking and special tokens, which are marked where the answer lay between them. */
function asItCame(turn) {
  if (!turn.came) return null;
  const [before, answer, after] = turn.came;
  const removed = (piece) => (piece ? h("mark", {}, piece) : null);
  const pieces = answer === undefined ? before : [removed(before), answer, removed(after)];
  return h("details.came", {}, h("summary", {}, "As it came, with what was removed"), text(pieces));
}

function rated({ value, scale, b }) {
  if (b === undefined) return `${value} on a scale of ${scale.join(" to ")}`;
  return `${["loses to", "ties with", "beats"][2 * value]} “${b}”`;
}

function toolBlock(turn) {
  const name = turn.refused ? `${turn.name} (refused)` : turn.name;
  return h("div.tool", {}, block("Tool call", name, text(turn.arguments ?? ""), turn.text !== "" && text(turn.text)));
}

function aside(turn) {
  const decisions = Object.entries(turn.verdict ?? {}).map(([name, yes]) => `${name}: ${yes ? "yes" : "no"}`);
  return [
    turn.example && "example",
    ...decisions,
    turn.rating && rated(turn.rating),
    turn.decided_by && `decided by ${turn.decided_by}`,
    turn.finish && turn.finish !== "stop" && spaced(turn.finish),
    turn.source && `from ${turn.source}`,
  ]
    .filter(Boolean)
    .join(" · ");
}

function content(turn) {
  const piece = (each) => (typeof each === "string" ? text(each) : figure(each, [each.name, !each.verified && !each.problem && UNCHECKED]));
  const pieceOrFrames = (each) => (each.frames ? framesFigure(each) : piece(each));
  return turn.pieces ? h("div.pieces", {}, withFramesJoined(turn.pieces).map(pieceOrFrames)) : text(turn.text);
}

const figure = (media, caption) => h("figure", {}, player(media), h("figcaption", {}, caption.filter(Boolean).join(" · ")));

function player(media) {
  if (media.problem) return alertOf("neutral", `The ${media.kind} is not shown: ${media.problem}.`);
  const src = data("media")[media.file];
  const label = `The ${media.noun} ${media.name}`;
  const element =
    media.element === "img"
      ? h("img.picture", { src, alt: label })
      : h(media.element, { src, controls: true, preload: "metadata", ariaLabel: label });
  const hint = src.startsWith("data:") ? "" : ` ${keepFolder(src)}`;
  element.onerror = () => element.replaceWith(alertOf("warning", `This browser could not load the ${media.kind}.${hint}`));
  return element;
}

/** The media that stands in no turn, each once, with what is known of whether a run got it. */
function mediaFigures(row, cells) {
  const uses = cells.flatMap((cell, at) => (cell.media ?? []).map((media) => ({ media, run: row.runs[at], unsent: cell.unsent })));
  const keyOf = ({ media }) => media.problem ?? media.file;
  const groups = distinct(uses.map(keyOf)).map((key) => uses.filter((use) => keyOf(use) === key));
  const isBlind = (use) => index.results[row.result].blind.includes(use.run);
  const { condition } = index.results[row.result];
  const unsent = condition ? `clean, before ${condition}` : "the row's own, not sent as it is";
  return groups.map((group) => {
    const { media } = group[0];
    const names = (some) => some.map((use) => index.runs[use.run]).join(", ");
    const blind = group.filter(isBlind);
    const unchecked = group.filter((use) => !use.media.verified && !media.problem && !isBlind(use));
    const caption = [
      media.name,
      group.length < cells.length && `in ${names(group)}`,
      blind.length && `withheld from ${severalRuns ? names(blind) : "the model"} (--blind)`,
      !blind.length && group.every((use) => use.unsent) && unsent,
      unchecked.length && `may have changed since ${severalRuns ? `${names(unchecked)} ran` : "the run"} (no digest)`,
    ];
    return block(media.kind, "", figure(media, caption));
  });
}

function attachment(file) {
  if (file.problem) return alertOf("neutral", `${file.name} is not shown: ${file.problem}.`);
  if (file.media) return block("File", file.name, player(file.media));
  return block("File", file.name, "svg" in file ? drawing(file.svg, file.name) : text(file.text));
}

function commandBlock(row, cell, run) {
  const start = index.results[row.result].commands[run];
  if (!start) return null;
  const command = start + cell.narrowing;
  // Word by word, or a line would break after the dashes of an option.
  const code = h("code.text", {}, command.split(/(\s+)/).map((piece, at) => (at % 2 ? piece : h("span", {}, piece))));
  const button = h("button", { type: "button", ariaLive: "polite" }, "Copy");
  button.onblur = () => (button.textContent = "Copy");
  button.onclick = async () => {
    getSelection().selectAllChildren(code);
    try {
      await navigator.clipboard.writeText(code.textContent);
      button.textContent = "Copied";
    } catch {
      button.textContent = "Selected";
    }
  };
  return h("div.command", {}, h("h4", {}, "Run just this sample"), h("div", {}, code, button));
}

/** A transcript against its reference: what it lacks is struck out, and what it has instead is underlined. */
function edits(alignment, result) {
  const marked = (piece) => {
    if (typeof piece === "string") return piece;
    const [lost, added] = piece;
    return [lost && h("del", {}, lost), added && h("ins", {}, added)];
  };
  return alignment.map((piece) => [marked(piece), result.spaced && " "]);
}

function fieldTable(fields) {
  const heading = h("tr", {}, ["", "Read as", "Expected"].map((name) => h("th", { scope: "col" }, name)));
  // A long name breaks at its dots, and not within a word.
  const breakable = (name) => name.split(/(?=\.)/).map((piece) => [piece, h("wbr", {})]);
  const line = ([name, read, expected, isRight]) =>
    h("tr", {}, h("th", { scope: "row" }, breakable(name)), h("td", {}, isRight ? read : h("mark", {}, read)), h("td", {}, expected));
  return h("table.fields", {}, heading, fields.map(line));
}

function answerRead(cell, miss) {
  if (cell.answer === "") return h("i.muted", {}, "empty");
  if (cell.answer == null && miss === "unreadable") return h("i", {}, "nothing could be read from the reply");
  // A reply that was compared whole stands just above.
  if (miss === "inexact" && cell.answer === cell.turns?.at(-1)?.text) return null;
  return cell.answer;
}

/** Pairs of a name and a value, for the list under a reply. */
function factsOf(cell, outcome, miss) {
  const facts = [];
  if (!cell.fields) facts.push(["Read as", answerRead(cell, miss)], ["Expected", cell.expected]);
  if (outcome === "missed") facts.push(["Missed", cell.message]);
  if (cell.was) facts.push(["Baseline's score", cell.was.map((score) => score.join(" ")).join(", ")]);
  if (cell.usage) facts.push(["Took", cell.usage]);
  return facts.filter(([, value]) => value != null);
}

function answerColumn(row, details, at, turns) {
  const cell = details.cells[at];
  const run = row.runs[at];
  const [outcome, miss] = row.outcomes[at];
  const facts = factsOf(cell, outcome, miss);
  // A miss's message stands among the facts.
  const fault = outcome === "missed" ? null : cell.message;
  const list = (pairs) => h("dl.facts", {}, pairs.map(([name, value]) => [h("dt", {}, name), h("dd", {}, value ?? "null")]));
  return h(
    `div.answer.stack.run-${run % 8}`,
    {},
    severalRuns && h("h3", {}, runName(run), outcomePill(row.outcomes[at])),
    turns,
    cell.alignment && block("Edits", [h("del", {}, "reference"), " ", h("ins", {}, "transcript")], text(edits(cell.alignment, index.results[row.result]))),
    cell.fields && fieldTable(cell.fields),
    cell.places && placesBlock(cell.places),
    facts.length > 0 && list(facts),
    fault && alertOf(outcome, fault),
    cell.doubts?.map(([kind, doubt]) => h("p.alert.lines.bad.doubt", {}, h("b", {}, `Doubt (${kind}): `), doubt)),
    cell.notes?.map((note) => alertOf("neutral", `Note: ${note}`)),
    cell.scores && chips(cell.scores),
    cell.details && h("details", {}, h("summary", {}, "Details"), list(cell.details)),
    cell.files?.map(attachment),
    severalRuns && commandBlock(row, cell, run),
  );
}

function sampleDetail(row, details) {
  const shared = sharedTurns(details.cells);
  const tags = Object.entries(row.tags).map(([name, values]) => [name, values.join(", ")]);
  const exchanges = details.cells.map((cell) => exchange(cell, shared.length));
  // With one run, several conversations go in the column that would otherwise hold the question.
  const conversations = !severalRuns && details.cells[0].threads && exchanges.pop();
  const given = [mediaFigures(row, details.cells), shared.map(turnBlock), conversations, tags.length > 0 && block("Tags", "", chips(tags))];
  return h(
    severalRuns ? "div.detail" : "div.detail.single",
    {},
    details.timeline && h("figure.timeline", {}, details.timeline.map((svg) => drawing(svg, `The timeline of ${row.id}`))),
    h("div.given.stack", {}, given),
    h("div.answers", {}, details.cells.map((_, at) => answerColumn(row, details, at, exchanges[at]))),
    !severalRuns && commandBlock(row, details.cells[0], 0),
  );
}
