// The frames of a video stand side by side, each above the words that told the model its time.

const FRAME_TIME = /(?:^|\n\n)((?:At|Video \d+ at) [\d.]+ s):$/;

/** A turn's pieces, with each run of frames as one piece. */
function withFramesJoined(pieces) {
  const joined = [];
  for (const piece of pieces) {
    if (!piece.frame) {
      joined.push(piece);
      continue;
    }
    const time = typeof joined.at(-1) === "string" ? joined.at(-1).match(FRAME_TIME) : null;
    const before = time && joined.pop().slice(0, time.index);
    if (before) joined.push(before);
    if (joined.at(-1)?.name !== piece.name || !joined.at(-1).frames) joined.push({ name: piece.name, frames: [] });
    joined.at(-1).frames.push({ media: piece, time: time?.[1] });
  }
  return joined;
}

function framesFigure({ name, frames }) {
  const caption = h("figcaption", {}, [name, plural(frames.length, "frame")].filter(Boolean).join(" · "));
  // A video that is gone is gone for all of its frames.
  if (frames.every(({ media }) => media.problem)) return h("figure", {}, player({ ...frames[0].media, kind: "video" }), caption);
  const shown = frames.map(({ media, time }) => figure(media, [time]));
  for (const each of shown) each.onclick = () => each.classList.toggle("enlarged");
  return h("figure", {}, h("div.frames", {}, shown), caption);
}
