// A sample's turns in the order in which to read them: one conversation, or several with their branches.

const MOST_STEPS_UNBOXED = 2;
const MOST_THREADS_UNBOXED = 6;
const MOST_INDENTS = 3;
const TURN_NOUNS = { tool: "tool call", user: "prompt", assistant: "reply", transcript: "transcript", judge: "verdict", system: "system prompt" };
const THREAD_NOUNS = { conversation: "conversation", branch: "branch" };

/** Such as "8 tool calls and 1 reply". */
function tally(nouns) {
  const counts = distinct(nouns).map((noun) => plural(nouns.filter((each) => each === noun).length, noun));
  return new Intl.ListFormat("en-GB").format(counts);
}

/** Too much to show at once, under a heading that says how much it is. */
function longBox(title, holds, children) {
  const box = h("div.stack.turns", { tabIndex: 0 }, children);
  box.dataset.holds = holds;
  return block(title, holds, box);
}

/** However long the way to it, the last reply stays in view. */
function conversation(turns) {
  const last = turns.findLastIndex((turn) => turn.role === "assistant" && !turn.example);
  const first = turns.findIndex((turn) => !isGiven(turn));
  const [start, end] = [Math.max(0, first), last < 0 ? turns.length : last];
  const steps = turns.slice(start, end);
  if (first < 0 || steps.length <= MOST_STEPS_UNBOXED) return turns.map(turnBlock);
  const box = longBox("Steps", tally(steps.map((turn) => TURN_NOUNS[turn.role] ?? "turn")), steps.map(turnBlock));
  return [turns.slice(0, start).map(turnBlock), box, turns.slice(end).map(turnBlock)];
}

function threadBlock(thread, turns) {
  const own = thread.turns.map((place) => turns[place]);
  const heading = thread.title && h("p.heading-of-thread", {}, h("b", {}, thread.title), thread.remark ? ` · ${thread.remark}` : null);
  const element = h(`div.stack.thread.${thread.kind}`, {}, heading || null, thread.kind in THREAD_NOUNS ? conversation(own) : own.map(turnBlock));
  element.style.setProperty("--depth", Math.min(thread.depth, MOST_INDENTS));
  return element;
}

/** What one run said and was told, less the opening turns that are drawn once for all runs. */
function exchange(cell, skippedTurns) {
  if (!cell.threads) return conversation((cell.turns ?? []).slice(skippedTurns));
  const blocks = cell.threads.map((thread) => threadBlock(thread, cell.turns));
  const nouns = cell.threads.map((thread) => THREAD_NOUNS[thread.kind]).filter(Boolean);
  return nouns.length > MOST_THREADS_UNBOXED ? longBox("Asked", tally(nouns), blocks) : blocks;
}

/** Whether a turn is part of what the model is given, and none of its doing. */
const isGiven = (turn) => Boolean(turn.example) || ["system", "user", "transcript"].includes(turn.role);

/** The opening turns that every run has in common. Of several conversations, each keeps its own question. */
function sharedTurns(cells) {
  if (cells.some((cell) => cell.threads)) return [];
  const [first = [], ...others] = cells.map((cell) => cell.turns).filter(Boolean);
  const isShared = (turn, at) => isGiven(turn) && others.every((turns) => JSON.stringify(turns[at]) === JSON.stringify(turn));
  const end = first.findIndex((turn, at) => !isShared(turn, at));
  return end < 0 ? first : first.slice(0, end);
}
