// What the page's other scripts share. They are joined into one module.

/** An element. Strings become text nodes, and nothing here ever parses HTML; null and false are left out. */
function h(name, attributes, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  Object.assign(element, attributes);
  element.append(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return element;
}

const parsed = new Map();

/** The content of a JSON element, parsed when it is first needed. */
function data(id) {
  if (!parsed.has(id)) parsed.set(id, JSON.parse(document.getElementById(id).textContent));
  return parsed.get(id);
}

const playersIn = (root) => [...root.querySelectorAll("audio, video")];

const index = data("index");
const severalRuns = index.runs.length > 1;
const chunkOf = (place) => Math.floor(place / index.chunkRows);
const detailsOf = (place) => data(`chunk-${chunkOf(place)}`)[place % index.chunkRows];
const keepFolder = (address) => `Keep the folder ${decodeURIComponent(address.split("/")[0])} beside this page.`;
const commas = (number) => number.toLocaleString("en-US");
const pluralOf = (noun) => ({ reply: "replies", branch: "branches" })[noun] ?? `${noun}s`;
const plural = (number, noun) => `${commas(number)} ${number === 1 ? noun : pluralOf(noun)}`;
const spaced = (name) => name.replaceAll("_", " ");
const distinct = (values) => [...new Set(values)];
const runName = (run) => h(`span.run.run-${run % 8}`, { title: index.runs[run] }, index.shortRuns[run]);

const loading = new Map();

function loadChunk(chunk) {
  const src = data("scripts")[chunk];
  return new Promise((resolve, reject) => {
    const script = h("script", { src });
    script.onerror = () => reject(new Error(`These samples could not be loaded. ${keepFolder(src)}`));
    script.onload = () => {
      if (!script.rows) return script.onerror();
      parsed.set(`chunk-${chunk}`, script.rows);
      resolve();
    };
    document.head.append(script);
  });
}

/** A promise for each chunk of these rows that is still in the folder beside the page. */
function loadDetails(places) {
  const absent = distinct(places.map(chunkOf)).filter((chunk) => data("scripts")[chunk] && !parsed.has(`chunk-${chunk}`));
  return absent.map((chunk) => {
    if (!loading.has(chunk)) loading.set(chunk, loadChunk(chunk));
    return loading.get(chunk);
  });
}

function outcomePill([outcome, miss]) {
  const pill = h("span.pill", {}, miss && miss !== "wrong" ? spaced(miss) : outcome);
  pill.classList.add(outcome);
  if (outcome === "scored") pill.title = "It has a value, and whether it passed is unknown";
  return pill;
}
