// Shows the frames that Python sends, and reports events. Only one batch of events is ever on its way: the
// rest are merged while they wait, so a fast drag never builds a queue of stale frames.

const MOST_UPLOAD = 8 * 2 ** 20; // Jupyter's server drops larger messages

function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function render({ model, el }) {
  const [controls, hint, panels, tiles, status, error] = "controls hint panels tiles status error"
    .split(" ")
    .map((name) => make("div", { className: `shapelab-${name}` }));
  error.setAttribute("role", "alert");
  const stage = make("div", { className: "shapelab-stage" }, panels, tiles);
  const root = make("div", { className: "shapelab mathjax_ignore" }, controls, hint, stage, status, error);
  el.append(root);

  let waiting = [], buffers = [], sent = false, layout = "";

  function flush() {
    if (!sent && waiting.length) {
      model.send(waiting, undefined, buffers);
      [waiting, buffers, sent] = [[], [], true];
    }
    root.setAttribute("aria-busy", sent);
  }

  function report(event) {
    const last = waiting.at(-1);
    const same = last?.kind === event.kind && last.name === event.name;
    if (same && event.kind === "set") last.value = event.value;
    else if (same && event.kind === "pointer" && !event.pressed) last.path.push(...event.path);
    else waiting.push(event);
    flush();
  }

  async function upload(input) {
    const files = [...input.files];
    if (files.reduce((sum, file) => sum + file.size, 0) > MOST_UPLOAD) {
      error.textContent = "An upload may hold at most 8 MiB. Read larger files by their path.";
    } else if (files.length) {
      buffers = await Promise.all(files.map((file) => file.arrayBuffer()));
      report({ kind: "files", name: "files", value: files.map((file) => file.name) });
    }
    input.value = "";
  }

  function control({ kind, name, label, choices, min, max, step }) {
    if (kind === "button") return make("button", { onclick: () => report({ kind, name }) }, label);
    const set = (value) => report({ kind: "set", name, value });
    const number = ({ target }) => target.value !== "" && target.checkValidity() && set(target.valueAsNumber);
    const inputs = {
      slider: () => [
        make("input", { type: "range", min, max, step, oninput: number, ariaLabel: label }),
        make("input", { type: "number", min, max, step, onchange: number, ariaLabel: `${label} value` }),
      ],
      menu: () => [
        make("select", { onchange: (e) => set(e.target.value), ariaLabel: label }, ...choices.map((c) => new Option(c, c))),
      ],
      switch: () => [make("input", { type: "checkbox", onchange: (e) => set(e.target.checked) })],
      files: () => [make("input", { type: "file", multiple: true, onchange: (e) => upload(e.target) })],
    }[kind]();
    return make("label", {}, label, ...inputs);
  }

  // A figure outlives its pictures, so that it keeps the pointer and the focus from frame to frame.
  function figure(isTile) {
    const picture = make("div", { className: "shapelab-picture" });
    const element = make(isTile ? "button" : "figure", {}, make("span"), picture);
    const point = (event, pressed) => {
      const box = picture.getBoundingClientRect();
      const at = [(event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height];
      report({ kind: "pointer", name: element.dataset.name, pressed, path: [at.map((v) => Math.min(1, Math.max(0, v)))] });
    };
    if (isTile) element.onclick = () => report({ kind: "tile", name: element.dataset.name });
    else {
      picture.onpointerdown = (event) => {
        if (!element.dataset.name || event.button) return;
        picture.setPointerCapture(event.pointerId);
        point(event, true);
      };
      picture.onpointermove = (event) => picture.hasPointerCapture(event.pointerId) && point(event, false);
    }
    return element;
  }

  function show(container, pictures) {
    while (container.children.length > pictures.length) container.lastChild.remove();
    pictures.forEach(({ name, title, svg }, i) => {
      const element = container.children[i] ?? container.appendChild(figure(container === tiles));
      element.dataset.name = name;
      element.disabled = !name;
      element.firstChild.textContent = title;
      element.lastChild.innerHTML = svg; // made by Python, with all text escaped
      element.classList.toggle("wide", element.querySelector("svg").viewBox.baseVal.height < 750);
    });
  }

  function draw() {
    const frame = model.get("frame");
    const wanted = JSON.stringify(frame.controls.map(({ value, ...rest }) => rest));
    if (wanted !== layout) controls.replaceChildren(...frame.controls.map(control));
    layout = wanted;
    frame.controls.forEach(({ kind, name, value }, i) => {
      if (value === undefined || waiting.some((event) => event.name === name)) return;
      for (const input of controls.children[i].children) input[kind === "switch" ? "checked" : "value"] = value;
    });
    show(panels, frame.panels);
    show(tiles, frame.tiles);
    [hint.textContent, status.textContent, error.textContent] = [frame.hint, frame.status, frame.error];
  }

  function ready() {
    sent = false;
    flush();
  }

  model.on("change:frame", draw);
  model.on("msg:custom", ready);
  draw();
  flush();
  return () => {
    model.off("change:frame", draw);
    model.off("msg:custom", ready);
  };
}

export default { render };
