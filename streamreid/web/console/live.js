import { api, request, withQuery } from "./api.js";
import { every, fill, h } from "./dom.js";
import { counted, empty, heading, pill, problem } from "./parts.js";

const FRAME_EVERY_S = 0.2;

export default async function live(main, { signal }) {
  const grid = h(".grid", { style: "--cell: 380px" }), note = h("div"), tiles = new Map();
  async function refresh() {
    const cameras = await api("cameras").catch((error) => { fill(note, problem(error)); throw error; });
    for (const [name, tile] of tiles) if (!cameras.some((c) => c.name === name)) { tile.stop.abort(); tiles.delete(name); }
    for (const camera of cameras) {
      if (!tiles.has(camera.name)) tiles.set(camera.name, makeTile(camera.name, signal));
      tiles.get(camera.name).show(camera);
    }
    fill(grid, cameras.map((camera) => tiles.get(camera.name).card));
    fill(note, !cameras.length && empty("No live cameras", "Start a worker on this gallery with streamreid run, and its cameras appear here."));
    note.hidden = cameras.length > 0;
  }
  await refresh();
  fill(main, heading("Live"), note, grid);
  every(1, signal, refresh);
}

function makeTile(name, signal) {
  const picture = h("img", { alt: `${name}, with each person's box and id`, hidden: true });
  const cover = h(".cover"), facts = h(".row"), stop = new AbortController();
  const card = h(".card.camera", {}, h(".screen", {}, picture, cover), facts);
  let trouble = null;
  every(FRAME_EVERY_S, AbortSignal.any([signal, stop.signal]), async () => {
    const { top, bottom } = card.getBoundingClientRect();
    if (trouble || bottom < 0 || top > innerHeight) return;
    const response = await request(withQuery("cameras/picture", { name }));
    if (response.status !== 200) return;
    const old = picture.src;
    picture.src = URL.createObjectURL(await response.blob());
    URL.revokeObjectURL(old);
    picture.hidden = false;
    cover.hidden = true;
  });
  function show(camera) {
    trouble = camera.problem;
    fill(cover, trouble ?? "Waiting for a picture…");
    cover.hidden = !trouble && !picture.hidden;
    fill(facts, h("h3.grow", {}, name),
      !trouble && h("span.muted", {}, `${counted(camera.in_view, "person", "people")} · ${camera.rate_hz.toFixed(1)}/s · ${Math.round(1000 * camera.delay_s)} ms`),
      camera.reconnects > 0 && pill(counted(camera.reconnects, "reconnect")),
      trouble ? pill(camera.frozen ? "frozen" : "offline", "bad") : pill("live", "good"));
  }
  return { card, show, stop };
}
