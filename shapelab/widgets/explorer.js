// Shows the frames that Python sends, and reports events.

const MOST_UPLOAD = 8 * 2 ** 20; // Jupyter's server drops larger messages
const PATIENCE = 2500; // ms without an answer, after which the widget says so and asks again
const HOLD = 300; // ms that a finger must rest before it drags; a swipe has moved on by then
const SLOP = 10; // px that a resting finger may wander
const KEY_STEP = 0.01; // of a picture's width, for each arrow key
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const KEYS = "Arrow keys drag, and with Shift only move the ring. N and P go to the next and previous point. Enter clicks.";
const TOUCH = "Swipe to scroll. To drag or draw, first hold your finger still for a moment.";
const SILENT = "Disconnected or busy: Python does not answer. The widget goes on by itself if it can.";
const RESTARTED = "After a restart of the kernel, run the cells again.";

function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

const clamp = (value, low, high) => Math.min(high, Math.max(low, value));

// The line to Python. Only one batch of events is ever on its way: the rest are merged while they wait, so a fast
// drag never builds a queue of stale frames. A batch is sent until it is answered, and Python applies it once.
function connect(model, onState) {
  const view = Math.random().toString(36).slice(2);
  let waiting = [], buffers = [], sent = null, count = 0, timer;

  function transmit(attached, late) {
    onState(late ? "silent" : "busy");
    timer = setTimeout(() => transmit([], true), PATIENCE);
    try {
      model.send(sent, undefined, attached);
    } catch {} // the kernel has gone, which the timer will show
  }

  function flush(evenIfEmpty) {
    if (sent) return;
    if (!waiting.length && !evenIfEmpty) return onState("ready");
    const attached = buffers;
    [sent, waiting, buffers] = [{ view, batch: ++count, events: waiting }, [], []];
    transmit(attached, false);
  }

  function answered(message) {
    if (message.view !== view || message.batch !== sent?.batch) return;
    clearTimeout(timer);
    sent = null;
    flush();
  }

  function report(event, attached = buffers) {
    const last = waiting.at(-1);
    const same = last?.kind === event.kind && last.name === event.name;
    if (same && event.kind === "set") last.value = event.value;
    else if (same && event.kind === "pointer" && !event.pressed) last.path.push(...event.path);
    else if (event.kind === "files") waiting = [...waiting.filter(({ kind }) => kind !== "files"), event];
    else waiting.push(event);
    buffers = attached;
    flush();
  }

  const probe = () => flush(true);
  const listeners = Object.entries({ "msg:custom": answered, comm_live_update: probe, "comm:close": probe });
  listeners.forEach(([name, listener]) => model.on(name, listener));
  flush();
  return {
    report,
    isWaiting: (name) => waiting.some((event) => event.name === name),
    close() {
      clearTimeout(timer);
      listeners.forEach(([name, listener]) => model.off(name, listener));
    },
  };
}

function control({ kind, name, label, choices, min, max, step, multiple, example }, report, complain) {
  if (kind === "button") return make("button", { onclick: () => report({ kind, name }) }, label);
  const set = (value, goesOn = false) => report({ kind: "set", name, value, goesOn });

  function slider() {
    const range = make("input", { type: "range", min, max, step, ariaLabel: label });
    const box = make("input", { type: "number", min, max, step, ariaLabel: `${label} value` });
    let sliding = false; // one pull on the slider is one step to undo
    range.oninput = () => {
      set(range.valueAsNumber, sliding);
      sliding = true;
    };
    range.onchange = () => (sliding = false);
    box.oninput = () => (box.typing = true);
    box.onblur = () => box.onchange();
    box.onchange = () => {
      if (!box.typing) return;
      box.typing = false;
      if (box.value !== "") range.value = box.value; // which takes the nearest value that is allowed
      box.value = range.value;
      set(range.valueAsNumber);
    };
    return [range, box];
  }

  function text() {
    const box = make("input", { type: "text", placeholder: example, size: 14, spellcheck: false });
    box.oninput = () => (box.typing = true);
    box.onblur = box.onchange = () => {
      if (box.typing) set(box.value);
      box.typing = false;
    };
    return [box];
  }

  async function upload(input) {
    const files = [...input.files];
    if (files.reduce((sum, file) => sum + file.size, 0) > MOST_UPLOAD) {
      complain("An upload may hold at most 8 MiB. Read larger files in a cell, by their path.");
    } else if (files.length) {
      const contents = await Promise.all(files.map((file) => file.arrayBuffer()));
      report({ kind: "files", name: "files", value: files.map((file) => file.name) }, contents);
    }
    input.value = "";
  }

  const inputs = {
    slider,
    text,
    menu: () => [
      make("select", { onchange: (e) => set(e.target.value), ariaLabel: label }, ...choices.map((c) => new Option(c, c))),
    ],
    switch: () => [make("input", { type: "checkbox", onchange: (e) => set(e.target.checked) })],
    files: () => [make("input", { type: "file", multiple, onchange: (e) => upload(e.target) })],
  }[kind]();
  return make("label", {}, label, ...inputs);
}

// `point(at, pressed)` reports a place, as fractions of the picture. A mouse or a pen drags at once. A finger scrolls
// and zooms the page, unless it taps, or rests first.
function followPointer(picture, point) {
  let finger = null;
  const place = ({ clientX, clientY }) => {
    const box = picture.getBoundingClientRect();
    return [(clientX - box.left) / box.width, (clientY - box.top) / box.height].map((v) => clamp(v, 0, 1));
  };
  const release = () => {
    clearTimeout(finger?.timer);
    picture.classList.remove("held");
    finger = null;
  };
  const isHeld = () => picture.classList.contains("held");

  picture.onpointerdown = (event) => {
    if (event.button) return;
    if (event.pointerType !== "touch") {
      picture.setPointerCapture(event.pointerId);
      return point(place(event), true);
    }
    release();
    const hold = () => {
      picture.classList.add("held");
      point(place(event), true);
    };
    if (event.isPrimary) finger = { start: event, timer: setTimeout(hold, HOLD) };
  };
  picture.onpointermove = (event) => {
    if (event.pointerType !== "touch") return picture.hasPointerCapture(event.pointerId) && point(place(event), false);
    if (isHeld()) return event.isPrimary && point(place(event), false);
    if (finger && Math.hypot(event.clientX - finger.start.clientX, event.clientY - finger.start.clientY) > SLOP) release();
  };
  picture.onpointerup = (event) => {
    if (finger && !isHeld()) point(place(event), true);
    release();
  };
  picture.onpointercancel = release;
  picture.oncontextmenu = (event) => finger && event.preventDefault();
  picture.addEventListener("touchmove", (event) => isHeld() && event.preventDefault(), { passive: false });
}

// The keyboard steers a ring, which stands in for the pointer. `shown()` is the panel, with its `handles`.
function followKeys(picture, shown, point) {
  let at = null, handle = 0, dragging = false;
  const moveTo = (place) => {
    at = place.map((v) => clamp(v, 0, 1));
    picture.style.setProperty("--x", at[0]);
    picture.style.setProperty("--y", at[1]);
  };
  picture.onfocus = () => moveTo(shown().handles[handle] ?? at ?? [0.5, 0.5]);
  picture.onblur = () => (dragging = false);
  picture.onkeydown = (event) => {
    const { handles, drags } = shown(), arrow = ARROWS[event.key], along = { n: 1, p: -1 }[event.key.toLowerCase()];
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (arrow) {
      const drag = drags && !event.shiftKey, step = (drag ? 1 : 3) * KEY_STEP;
      if (drag && !dragging) point(at, true);
      moveTo([at[0] + step * arrow[0], at[1] + (step * arrow[1] * picture.clientWidth) / picture.clientHeight]);
      if (drag) point(at, false);
      dragging = drag;
    } else if (along && handles.length) {
      handle = (handle + along + handles.length) % handles.length;
      moveTo(handles[handle]);
      dragging = false;
    } else if (event.key === " " || (event.key === "Enter" && !event.shiftKey)) {
      point(at, true);
      dragging = false;
    } else return;
    event.preventDefault();
  };
}

// A figure outlives its pictures, so that it keeps the pointer and the focus from frame to frame.
function figure(isTile, name, report) {
  const picture = make("div", { className: "shapelab-picture" });
  const element = make(isTile ? "button" : "figure", {}, make("span"), picture);
  if (isTile) {
    // By the second click of a double click, another shape lies here.
    element.onclick = (event) => event.detail < 2 && element.shown.name && report({ kind: "tile", name: element.shown.name });
  } else if (name) {
    const point = (at, pressed) => report({ kind: "pointer", name, pressed, path: [at] });
    Object.assign(picture, { tabIndex: 0, role: "application", ariaLabel: KEYS });
    followPointer(picture, point);
    followKeys(picture, () => element.shown, point);
  }
  return element;
}

// JupyterLab would take keys on a control for commands to the notebook. It gets only those that save and run.
function keepKeys(root, undo) {
  function sort(event) {
    if (!root.contains(event.target)) return;
    const command = event.ctrlKey || event.metaKey;
    const forNotebook = (command && event.key === "s") || (event.key === "Enter" && (command || event.shiftKey));
    event.target.toggleAttribute("data-lm-suppress-shortcuts", !forNotebook);
    if (event.key === "Escape") root.closest(".jp-Cell")?.focus();
    if (event.key === "Enter" && ["number", "text"].includes(event.target.type)) event.target.onchange();
    if (command && event.key === "z" && !event.target.typing) {
      event.preventDefault();
      undo();
    }
  }
  window.addEventListener("keydown", sort, true);
  return () => window.removeEventListener("keydown", sort, true);
}

function render({ model, el, advice = RESTARTED }) {
  const [controls, hint, panels, tiles, status, error, silent, keys, touch] =
    "controls hint panels tiles status error silent keys touch"
      .split(" ")
      .map((name) => make("div", { className: `shapelab-${name}` }));
  [error.role, silent.role, keys.textContent, touch.textContent] = ["alert", "status", KEYS, TOUCH];
  const stage = make("div", { className: "shapelab-stage" }, panels, tiles);
  const root = make("div", { className: "shapelab mathjax_ignore", tabIndex: -1 });
  root.append(silent, controls, hint, stage, touch, keys, status, error);
  el.append(root);

  const link = connect(model, (state) => {
    root.ariaBusy = state !== "ready";
    silent.textContent = state === "silent" ? `${SILENT} ${advice}` : "";
  });
  let layout = "";

  function show(container, pictures) {
    while (container.children.length > pictures.length) container.lastChild.remove();
    pictures.forEach((shown, i) => {
      const element = container.children[i] ?? container.appendChild(figure(container === tiles, shown.name, link.report));
      element.shown = shown;
      // A tile that does nothing is not `disabled`, for a click on it would give the keys to the notebook.
      if (container === tiles) Object.assign(element, { ariaDisabled: !shown.name, tabIndex: shown.name ? 0 : -1 });
      element.firstChild.textContent = shown.title;
      element.lastChild.innerHTML = shown.svg; // made by Python, with all text escaped
      element.classList.toggle("wide", element.querySelector("svg").viewBox.baseVal.height < 750);
    });
  }

  function draw() {
    const frame = model.get("frame"), focused = root.contains(document.activeElement);
    const focusedControl = [...controls.children].findIndex((each) => each.contains(document.activeElement));
    const wanted = JSON.stringify(frame.controls.map(({ value, ...rest }) => rest));
    const complain = (text) => (error.textContent = text);
    if (wanted !== layout) controls.replaceChildren(...frame.controls.map((each) => control(each, link.report, complain)));
    layout = wanted;
    frame.controls.forEach(({ kind, name, value }, i) => {
      if (value === undefined || link.isWaiting(name)) return;
      for (const input of controls.children[i].children) {
        if (!input.typing) input[kind === "switch" ? "checked" : "value"] = value;
      }
    });
    show(panels, frame.panels);
    show(tiles, frame.tiles);
    [hint.textContent, status.textContent, error.textContent] = [frame.hint, frame.status, frame.error];
    if (focused && !root.contains(document.activeElement)) (controls.children[focusedControl] ?? root).focus();
  }

  const releaseKeys = keepKeys(root, () => link.report({ kind: "button", name: "undo" }));
  model.on("change:frame", draw);
  draw();
  return () => {
    model.off("change:frame", draw);
    link.close();
    releaseKeys();
  };
}

export default { render };
