// Plays the frames of an exported run. See app/export/player.py.

const [play, speed, scrub, clock, headline, packed] = ["play", "speed", "scrub", "clock", "headline", "run"].map(
  (id) => document.getElementById(id),
)
const bytes = Uint8Array.from(atob(packed.textContent), (letter) => letter.charCodeAt(0))
const run = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json()
await Bokeh.embed.embed_item(run.board, "board")

const last = run.frames.length - 1
const shown = new Map()
let timer = null

// A track holds each change of one property, so any frame can follow any other.
function show(index) {
  const events = []
  for (const track of run.tracks) {
    const [id, attr, changes] = track
    const change = changes.findLast(([frame]) => frame <= index) ?? changes[0]
    if (shown.get(track) !== change) events.push({ kind: "ModelChanged", model: { id }, attr, new: JSON.parse(change[1]) })
    shown.set(track, change)
  }
  Bokeh.documents[0].apply_json_patch({ events })
  const frame = run.frames[index]
  headline.innerHTML = frame.headline
  clock.textContent = scrub.ariaValueText = frame.clock
  scrub.value = index
  scrub.style.setProperty("--filled", `${(100 * index) / (last || 1)}%`)
  document.body.dataset.tick = frame.tick
}

function pause() {
  clearTimeout(timer)
  timer = null
  play.textContent = "Play"
}

function playFrom(index) {
  play.textContent = "Pause"
  timer = setTimeout(() => playFrom(index + 1), 1000 / run.fps / speed.value)
  show(index)
  if (index === last) pause()
}

const toggle = () => (timer ? pause() : playFrom(scrub.valueAsNumber < last ? scrub.valueAsNumber : 0))
play.onclick = toggle
scrub.max = last
scrub.oninput = () => (pause(), show(scrub.valueAsNumber))
document.onkeydown = (event) => {
  const step = { ArrowLeft: -1, ArrowRight: 1, PageUp: -1, PageDown: 1 }[event.key]
  if (event.target === speed || event.altKey || event.ctrlKey || event.metaKey) return
  if (step) pause(), show(Math.min(Math.max(scrub.valueAsNumber + step, 0), last))
  else if (event.key === " " && event.target !== play) toggle()
  else return
  event.preventDefault()
}
playFrom(0)
