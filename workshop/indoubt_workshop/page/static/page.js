// The server holds all state and escapes all text. This sends a button's command and shows what comes back.

const room = document.getElementById("room");
const notice = document.getElementById("notice");
const spoken = document.getElementById("spoken");
const otherTabs = new BroadcastChannel("indoubt-workshop");
const ROWS = ".diagram > g";
const LEAST_ZOOM = 1.08; // as shares of the page's own scale
const MOST_ZOOM = 1.2;
const DOUBLE_CLICK_MS = 500;
let revision = -1;
let clickedAt = -Infinity;

async function exchange(command) {
  const headers = { "X-Token": location.hash.slice(1), "X-Revision": revision };
  try {
    const response = await fetch("/room", { method: command ? "POST" : "GET", headers, body: command });
    if (!response.ok) {
      notice.textContent = await response.text();
      return;
    }
    const view = await response.json();
    notice.textContent = view.obeyed ? "" : "The lesson had moved on in another tab. This is where it stands.";
    if (view.revision > revision) show(view, command);
  } catch {
    notice.textContent = "The workshop is not running. Start it again with: indoubt workshop";
  }
}

function show(view, command) {
  const isFreshRun = command === "apply-fix" || command === "other-world";
  const known = isFreshRun ? 0 : room.querySelectorAll(ROWS).length;
  revision = view.revision;
  room.innerHTML = view.html;
  const fresh = [...room.querySelectorAll(ROWS)].slice(known);
  fresh.forEach((row, place) => {
    row.classList.add("fresh");
    row.style.animationDelay = `${place * Math.min(90, 600 / fresh.length)}ms`;
  });
  pinLanes();
  fit();
  (room.querySelector(".choices .primary") ?? room.querySelector(".choices button")).focus({ preventScroll: true });
  const said = [...room.querySelectorAll(".sides, #now")].map((part) => part.innerText);
  spoken.textContent = said.reverse().join(". ");
}

// The lanes' names move to a strip of their own, which stays in view while the diagram scrolls.
function pinLanes() {
  const diagram = room.querySelector(".diagram");
  if (!diagram) return;
  const strip = diagram.cloneNode();
  strip.classList.add("lanes");
  strip.ariaHidden = "true";
  strip.append(...diagram.querySelectorAll(".lane"));
  diagram.before(strip);
}

// As large as the screen allows. A diagram that is too long even so shows its end, or begins at its first failure.
function fit() {
  const figure = room.querySelector(".drawn");
  if (!figure) return;
  const paper = figure.parentElement;
  const scale = parseFloat(getComputedStyle(document.documentElement).fontSize) / 16;
  const fitting = (paper.clientHeight - 4) / figure.lastElementChild.getAttribute("height");
  const zoom = Math.max(LEAST_ZOOM * scale, Math.min(MOST_ZOOM * scale, fitting));
  figure.style.zoom = Math.min(zoom, paper.clientWidth / 340);
  paper.scrollTop = paper.scrollHeight;
  const [lanes, crux] = [".lanes", ".crux"].map((part) => figure.querySelector(part)?.getBoundingClientRect());
  if (crux) paper.scrollTop -= Math.max(0, lanes.bottom + lanes.height / 2 - crux.top);
}

// The second half of a double click would land on the next step's button. The browser's own count is not enough:
// it starts again when the pointer slips. A key press has no count.
function isSecondClick(event) {
  if (!event.detail) return false;
  if (event.detail > 1 || event.timeStamp - clickedAt < DOUBLE_CLICK_MS) return true;
  clickedAt = event.timeStamp;
  return false;
}

room.addEventListener("click", async (event) => {
  const command = event.target.closest("[data-command]")?.dataset.command;
  if (!command || room.ariaBusy || isSecondClick(event)) return;
  room.ariaBusy = "true";
  await exchange(command);
  room.ariaBusy = null;
  otherTabs.postMessage("changed");
});

addEventListener("keydown", (event) => {
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  const buttons = [...room.querySelectorAll(".choices button")];
  const place = buttons.indexOf(document.activeElement);
  const step = { ArrowDown: 1, ArrowRight: 1, ArrowUp: -1, ArrowLeft: -1 }[event.key];
  if (event.repeat && event.key === "Enter") {
    event.preventDefault(); // a held key would run through the whole lesson
  } else if (step && (place >= 0 || document.activeElement === document.body)) {
    event.preventDefault();
    buttons.at((place + step) % buttons.length)?.focus();
  }
});

addEventListener("resize", fit);
addEventListener("hashchange", () => location.reload());
otherTabs.onmessage = () => exchange();
exchange();
