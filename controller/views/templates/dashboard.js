// The server draws everything. This keeps it fresh, and turns buttons and drags into a window of time.
const [now, past, lost] = ["now", "history", "lost"].map((id) => document.getElementById(id));
const clock = new Intl.DateTimeFormat("en-GB", {
  dateStyle: "medium", timeStyle: "short", timeZone: document.body.dataset.zone,
});
let wanted = { seconds: 86400 }; // without `until`, it follows the newest row
let dragFrom = null;

async function fetched(address, patienceMs) {
  const reply = await fetch(address, { signal: AbortSignal.timeout(patienceMs) });
  if (!reply.ok) throw new Error(reply.statusText);
  return reply.text();
}

async function keepNowFresh() {
  const html = await fetched("now", 10_000).catch(() => null);
  if (html !== null) now.innerHTML = html;
  lost.hidden = html !== null;
  document.body.classList.toggle("lost", html === null);
  setTimeout(keepNowFresh, 1000);
}

async function show(view) {
  wanted = view;
  for (const button of document.querySelectorAll("[data-seconds]")) {
    button.setAttribute("aria-pressed", !view.until && +button.dataset.seconds === view.seconds);
  }
  const html = await fetched(`history?${new URLSearchParams(view)}`, 60_000).catch(() => null);
  if (html !== null && view === wanted && dragFrom === null) past.innerHTML = html;
}

async function keepPastFresh() {
  const began = performance.now();
  if (!wanted.until && !document.hidden && !past.querySelector(".pointer")) await show(wanted);
  setTimeout(keepPastFresh, Math.max(3000, 100 * (performance.now() - began))); // spare the site's PC
}

function shown() {
  const { since, until } = past.querySelector(".timeline").dataset;
  return { since: +since, until: +until, seconds: until - since };
}

function zoom(seconds, until) {
  const newest = +past.querySelector("[data-newest]").dataset.newest;
  show(until >= newest ? { seconds } : { seconds, until });
}

function shareOfWidth(event) {
  const box = past.querySelector(".plot").getBoundingClientRect();
  return Math.min(Math.max((event.clientX - box.left) / box.width, 0), 1);
}

function clearPointer() {
  dragFrom = null;
  past.querySelectorAll(".pointer").forEach((pointer) => pointer.remove());
  past.querySelectorAll("output").forEach((output) => (output.textContent = ""));
}

document.querySelector(".controls").addEventListener("click", ({ target: { dataset } }) => {
  if (dataset.seconds) show({ seconds: +dataset.seconds });
  else if (dataset.scale && past.querySelector(".timeline")) {
    const { seconds, until } = shown();
    zoom(seconds * dataset.scale, until + seconds * dataset.shift);
  }
});

past.addEventListener("pointerdown", (event) => {
  if (event.button === 0 && event.target.closest(".plot")) dragFrom = shareOfWidth(event);
});

past.addEventListener("pointermove", (event) => {
  if (dragFrom === null && !event.target.closest(".timeline")) return clearPointer();
  const share = shareOfWidth(event), from = dragFrom ?? share, { since, seconds } = shown();
  for (const plot of past.querySelectorAll(".plot")) {
    const pointer = plot.querySelector(".pointer") ?? plot.appendChild(document.createElement("div"));
    pointer.className = "pointer";
    pointer.style.left = `${100 * Math.min(from, share)}%`;
    pointer.style.width = `${100 * Math.abs(from - share)}%`;
  }
  for (const output of past.querySelectorAll("output")) {
    const [place, value] = JSON.parse(output.dataset.values).findLast(([at]) => at <= share) ?? [];
    const near = (share - place) * seconds <= Math.max(90, seconds / 200);
    const time = clock.format(1000 * (since + share * seconds));
    output.textContent = near ? `${value} ${output.dataset.unit} · ${time}` : time;
  }
});

past.addEventListener("pointerup", (event) => {
  if (dragFrom === null) return;
  const [left, right] = [dragFrom, shareOfWidth(event)].sort((a, b) => a - b), { since, seconds } = shown();
  clearPointer();
  if (right - left > 0.01) zoom((right - left) * seconds, since + right * seconds);
});

past.addEventListener("pointerleave", clearPointer);
keepNowFresh();
keepPastFresh();
