// Draws what page.py describes. Names reach the page only as text nodes and canvas text.
"use strict";

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const canvas = byId("points");
const gl = canvas.getContext("webgl2", { antialias: false, alpha: false });
const rgb = (colour) => `rgb(${colour})`;
const dot = (a, b) => a.reduce((sum, value, i) => sum + value * b[i], 0);

// ---- The camera: orthographic, round a target, with z up

const home = () => ({ azimuth: data.eye[0], elevation: data.eye[1], zoom: 1, target: [0, 0, 0] });
let camera = home();

function axes() { // right, up and near
  const [turn, rise] = [camera.azimuth, camera.elevation].map((angle) => (angle * Math.PI) / 180);
  const [x, y, flat, high] = [Math.cos(turn), Math.sin(turn), Math.cos(rise), Math.sin(rise)];
  return [[-y, x, 0], [-high * x, -high * y, flat], [flat * x, flat * y, high]];
}

function scale() { // CSS pixels to a unit
  const [width, height] = data.frame;
  return camera.zoom * Math.min(canvas.clientWidth / width, canvas.clientHeight / height);
}

function orbit(dx, dy) {
  camera.azimuth -= 0.4 * dx;
  camera.elevation = Math.max(-90, Math.min(90, camera.elevation + 0.4 * dy));
}

function pan(dx, dy) {
  const [right, up] = axes();
  camera.target = camera.target.map((at, i) => at + (up[i] * dy - right[i] * dx) / scale());
}

function zoom(factor, x, y) { // what is at that place in the window stays there
  const { left, top, width, height } = canvas.getBoundingClientRect();
  const [dx, dy] = [x - left - width / 2, y - top - height / 2];
  pan(-dx, -dy);
  camera.zoom = Math.max(0.05, Math.min(500, camera.zoom * factor));
  pan(dx, dy);
}

// ---- Drawing

const VERTEX = `#version 300 es
  layout(location = 0) in vec3 point;
  layout(location = 1) in vec3 colour;
  uniform mat3 axes;
  uniform vec3 target, stretch;
  uniform float diameter;
  out vec3 tint;
  void main() {
    gl_Position = vec4((point - target) * axes * stretch, 1);
    gl_PointSize = diameter;
    tint = colour;
  }`;
const FRAGMENT = `#version 300 es
  precision highp float;
  in vec3 tint;
  uniform float relief, bulge;
  out vec4 pixel;
  void main() {
    vec2 spot = 2.0 * gl_PointCoord - 1.0;
    if (dot(spot, spot) > 1.0) discard;
    vec3 normal = vec3(spot, sqrt(1.0 - dot(spot, spot)));
    float facing = max(dot(normal, vec3(-0.4, -0.5, 0.77)), 0.0);
    pixel = vec4(tint * (1.0 + relief * (0.5 * facing - 0.36 + 0.1 * pow(facing, 24.0))), 1);
    gl_FragDepth = gl_FragCoord.z - bulge * normal.z;
  }`;
const DEPTH = 32; // units before and behind the target that are drawn
let program;

function upload({ points, colours }) {
  const array = gl.createVertexArray();
  gl.bindVertexArray(array);
  const sizes = [[points, gl.FLOAT], [colours, gl.UNSIGNED_BYTE]].map(([base64, type], place) => {
    const text = atob(base64);
    const bytes = new Uint8Array(text.length).map((_, i) => text.charCodeAt(i));
    gl.bindBuffer(gl.ARRAY_BUFFER, gl.createBuffer());
    gl.bufferData(gl.ARRAY_BUFFER, bytes, gl.STATIC_DRAW);
    gl.enableVertexAttribArray(place);
    gl.vertexAttribPointer(place, 3, type, true, 0, 0);
    return bytes.length;
  });
  return { array, count: sizes[1] / 3 };
}

function setUp() {
  program = gl.createProgram();
  for (const [kind, source] of [[gl.VERTEX_SHADER, VERTEX], [gl.FRAGMENT_SHADER, FRAGMENT]]) {
    const shader = gl.createShader(kind);
    gl.shaderSource(shader, source);
    gl.compileShader(shader);
    gl.attachShader(program, shader);
  }
  gl.linkProgram(program);
  gl.useProgram(program);
  gl.enable(gl.DEPTH_TEST);
  gl.clearColor(1, 1, 1, 1);
  for (const layer of data.layers) layer.parts = [layer.open, layer.shell].map(upload);
  redraw();
}

function drawPoints(ratio) {
  const uniform = (name) => gl.getUniformLocation(program, name);
  const stretch = [canvas.clientWidth, canvas.clientHeight].map((side) => (2 * scale()) / side);
  gl.viewport(0, 0, gl.drawingBufferWidth, gl.drawingBufferHeight);
  gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
  gl.uniformMatrix3fv(uniform("axes"), false, axes().flat());
  gl.uniform3fv(uniform("target"), camera.target);
  gl.uniform3f(uniform("stretch"), ...stretch, -1 / DEPTH);
  for (const layer of data.layers.filter((layer) => layer.toggle.checked)) {
    // Balls grow more slowly than the view, so that zooming in comes to single points.
    const radius = (layer.radius * 2 ** byId("size").value) / Math.max(camera.zoom, 1) ** 0.25;
    gl.uniform1f(uniform("diameter"), Math.max(2 * radius * scale() * ratio, 1.5));
    gl.uniform1f(uniform("bulge"), radius / DEPTH / 2);
    gl.uniform1f(uniform("relief"), layer.relief);
    for (const { array, count } of layer.parts.slice(0, shell?.checked ? 2 : 1)) {
      gl.bindVertexArray(array);
      gl.drawArrays(gl.POINTS, 0, count);
    }
  }
}

function drawBoxes(ratio) {
  const pen = byId("boxes").getContext("2d");
  const [right, up] = axes();
  const project = (corner) => {
    const offset = corner.map((at, i) => (at - camera.target[i]) * scale());
    return [canvas.clientWidth / 2 + dot(offset, right), canvas.clientHeight / 2 - dot(offset, up)];
  };
  const boxes = data.boxes
    .map((box) => ({ ...data.layers.find((layer) => layer.key === box.layer), ...box }))
    .filter((box) => box.toggle.checked)
    .reverse(); // the best is drawn last
  pen.setTransform(ratio, 0, 0, ratio, 0, 0);
  pen.clearRect(0, 0, canvas.clientWidth, canvas.clientHeight);
  Object.assign(pen, { lineWidth: 2, lineCap: "round", font: "13px system-ui, sans-serif" });
  for (const { corners, colour } of boxes) {
    pen.strokeStyle = rgb(colour);
    pen.beginPath();
    for (const [from, to] of data.edges) {
      pen.moveTo(...project(corners[from]));
      pen.lineTo(...project(corners[to]));
    }
    pen.stroke();
  }
  for (const { corners, colour, text } of boxes) {
    const [x, y] = corners.map(project).reduce((a, b) => (a[1] < b[1] ? a : b));
    const { width } = pen.measureText(text);
    pen.fillStyle = rgb(colour);
    pen.fillRect(x - width / 2 - 4, y - 19, width + 8, 19);
    pen.fillStyle = dot(colour, [0.3, 0.59, 0.11]) > 140 ? "black" : "white";
    pen.fillText(text, x - width / 2, y - 5);
  }
}

let frame;
function redraw() {
  cancelAnimationFrame(frame);
  frame = requestAnimationFrame(() => {
    const ratio = Math.max(devicePixelRatio, 2); // finer than a plain screen, which smooths edges
    const width = Math.round(canvas.clientWidth * ratio);
    const height = Math.round(canvas.clientHeight * ratio);
    if (canvas.width !== width || canvas.height !== height) {
      for (const each of [canvas, byId("boxes")]) Object.assign(each, { width, height });
    }
    drawPoints(ratio);
    drawBoxes(ratio);
  });
}

// ---- The side panel

function add(parent, tag, properties = {}, background = "") {
  const element = Object.assign(document.createElement(tag), properties);
  element.style.background = background;
  return parent.appendChild(element);
}

function addEnds(parent, ...texts) {
  const line = add(parent, "div", { className: "ends" });
  for (const textContent of texts) add(line, "span", { textContent });
}

function addToggle({ name, colour }) {
  const label = add(byId("layers"), "label");
  const toggle = add(label, "input", { type: "checkbox" });
  if (colour) add(label, "span", { className: "swatch" }, rgb(colour));
  label.append(name);
  return toggle;
}

function markPanel() {
  data.panels.forEach(([, keys], place) => {
    const same = data.layers.every(({ key, toggle }) => toggle.checked === keys.includes(key));
    byId("panels").children[place]?.setAttribute("aria-pressed", same);
  });
}

function showOnly(keys) {
  for (const { key, toggle } of data.layers) toggle.checked = keys.includes(key);
  markPanel();
}

document.title = byId("title").textContent = data.title;
for (const textContent of data.notes) add(byId("notes"), "div", { textContent });
data.scores.forEach(([name, score], place) => {
  const fill = `linear-gradient(90deg, ${place ? "#9aa4b0" : "#e8710a"} ${100 * score}%, #e0e4e9 0)`;
  addEnds(byId("scores"), name, `${(100 * score).toFixed(1)}%`);
  add(byId("scores"), "div", { className: "bar" }, fill);
});
if (data.ramp) {
  const fill = `linear-gradient(90deg, ${data.ramp.colours.map(rgb)})`;
  add(byId("ramp"), "div", { textContent: data.ramp.name });
  add(byId("ramp"), "div", { className: "bar" }, fill);
  addEnds(byId("ramp"), ...data.ramp.ends);
}
for (const layer of data.layers) layer.toggle = addToggle(layer);
const shell = data.shell ? addToggle({ name: "Ceiling and near walls" }) : null;
for (const [textContent, keys] of data.panels.length > 1 ? data.panels : []) {
  add(byId("panels"), "button", { textContent, onclick: () => showOnly(keys) });
}
showOnly(data.start);

// ---- Mouse, touch and keys

const pointers = new Map();

function drag(event) {
  const last = pointers.get(event.pointerId);
  if (!last) return false;
  const [dx, dy] = [event.x - last.x, event.y - last.y];
  const other = [...pointers.values()].find((pointer) => pointer !== last);
  pointers.set(event.pointerId, event);
  if (other) {
    const gap = (pointer) => Math.hypot(pointer.x - other.x, pointer.y - other.y) || 1;
    pan(dx / 2, dy / 2);
    zoom(gap(event) / gap(last), (event.x + other.x) / 2, (event.y + other.y) / 2);
  } else (event.shiftKey || event.buttons > 1 ? pan : orbit)(dx, dy);
  return true;
}

function press(event) {
  const arrows = { ArrowLeft: [-20, 0], ArrowRight: [20, 0], ArrowUp: [0, -20], ArrowDown: [0, 20] };
  if (arrows[event.key]) (event.shiftKey ? pan : orbit)(...arrows[event.key]);
}

if (gl) {
  const on = (target, kind, act) => target.addEventListener(kind, (e) => act(e) === false || redraw());
  on(canvas, "pointerdown", (event) => {
    canvas.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, event);
  });
  on(canvas, "pointermove", drag);
  on(canvas, "lostpointercapture", (event) => pointers.delete(event.pointerId));
  on(canvas, "wheel", (event) => {
    event.preventDefault();
    zoom(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.0015)), event.x, event.y);
  });
  on(canvas, "dblclick", () => (camera = home()));
  on(canvas, "keydown", press);
  on(canvas, "contextmenu", (event) => event.preventDefault());
  on(canvas, "webglcontextlost", (event) => event.preventDefault()); // asks for it back
  on(canvas, "webglcontextrestored", setUp);
  on(document, "input", markPanel);
  on(byId("panels"), "click", markPanel);
  on(window, "resize", () => true);
  setUp();
} else {
  canvas.parentNode.textContent = "This browser has no WebGL 2. Use --out with a .png instead.";
}
