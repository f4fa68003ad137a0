// The true and the predicted place, drawn on the picture, or on a blank of its shape if the picture is absent.

// A true box that is under this share of the picture's width and height also gets a close-up.
const SMALL_TARGET = 0.08;

function svgElement(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.flat(Infinity).filter(Boolean));
  return element;
}

const cornersOf = (place) => (place.length === 2 ? [...place, ...place] : place);

/** The smallest box around these boxes and points, with a margin. */
function around(places, margin) {
  const along = (axis) => places.flatMap((place) => place.filter((_, at) => at % 2 === axis));
  const [xs, ys] = [along(0), along(1)];
  return [Math.min(...xs) - margin, Math.min(...ys) - margin, Math.max(...xs) + margin, Math.max(...ys) + margin];
}

/** Drawn twice, the first time in white, so that it shows on any picture. A point is a cross of arms `arm` long. */
function placeMark(place, kind, arm) {
  const [x1, y1, x2, y2] = cornersOf(place);
  const d = place.length === 2 ? `M${x1 - arm} ${y1}h${2 * arm}M${x1} ${y1 - arm}v${2 * arm}` : `M${x1} ${y1}H${x2}V${y2}H${x1}Z`;
  return ["halo", kind].map((name) => svgElement("path", { d, class: `place-${name}` }));
}

function placesView({ expected, answer }, src, size, [left, top, right, bottom], label) {
  const [width, height] = [right - left, bottom - top];
  const frame = size && { width: size[0], height: size[1] };
  const view = svgElement(
    "svg",
    { viewBox: `${left} ${top} ${width} ${height}`, role: "img", "aria-label": label },
    frame && svgElement("rect", { ...frame, class: "place-blank" }),
    src && svgElement("image", { ...frame, href: src, preserveAspectRatio: "none" }),
    placeMark(expected, "true"),
    answer && placeMark(answer, "given", Math.max(width, height) / 50),
  );
  view.style.setProperty("--shape", width / height);
  return view;
}

function placesFigure(places, src, size) {
  const { expected, answer } = places;
  const marks = answer ? [expected, answer] : [expected];
  const reach = Math.max(...(size ?? around(marks, 0).slice(2)));
  // A place far outside would shrink the picture to nothing.
  const isFar = size && answer?.some((number) => number < -reach || number > 3 * reach);
  const whole = around([[0, 0], ...(size ? [size] : []), ...(isFar ? [expected] : marks)], reach / (size ? 40 : 15));
  const views = [placesView(places, src, size, whole, "The true and the predicted place")];
  const [x1, y1, x2, y2] = expected;
  if (size && x2 - x1 < SMALL_TARGET * size[0] && y2 - y1 < SMALL_TARGET * size[1]) {
    const [left, top, right, bottom] = around([expected], Math.max(y2 - y1, reach / 50));
    const wider = Math.max(0, 3 * (bottom - top) - (right - left)) / 2;
    views.push(placesView(places, src, size, [left - wider, top, right + wider, bottom], "A close-up of the true place"));
    views[1].classList.add("close-up");
  }
  const isOutside = size && answer?.some((number, at) => number < 0 || number > size[at % 2]);
  const caption = [
    h("span.key.place-true", {}, "expected"),
    answer ? h("span.key.place-given", {}, isOutside ? "read, and beyond the picture's edge" : "read") : h("span", {}, "no place was read"),
    !src && h("span", {}, "drawn without the picture"),
    size && h("span", {}, `${commas(size[0])} by ${commas(size[1])}`),
  ];
  return h("figure.places", {}, views, h("figcaption", {}, caption));
}

/** It is drawn again once the picture has loaded, as the run may not have kept its size. */
function placesBlock(places) {
  const blank = placesFigure(places, null, places.size);
  if (places.picture != null) {
    const src = data("media")[places.picture];
    const picture = h("img", { src });
    picture.onload = () => blank.replaceWith(placesFigure(places, src, places.size ?? [picture.naturalWidth, picture.naturalHeight]));
  }
  return block("Place", "", blank);
}
