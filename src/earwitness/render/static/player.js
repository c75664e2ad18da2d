"use strict";
// Plays a call, and has its waveform and transcript follow.
const $ = (id) => document.getElementById(id);
const held = (call) => call.querySelector("template")?.content ?? call;
let now = null; // what is playing: {call, sounds, offset, stop, trigger}

// An embedded clip if one covers the moment, and otherwise the files in the project's store.
function sources(call, from, to) {
  const data = [...held(call).querySelectorAll("data")];
  const clip = data.find(({ dataset }) => +dataset.start <= from && (to ?? from) <= +dataset.end);
  if (!clip) return { offset: 0, urls: data.filter((d) => "link" in d.dataset).map((d) => d.value) };
  const bytes = () => Uint8Array.from(atob(clip.value), (letter) => letter.charCodeAt(0));
  clip.url ??= URL.createObjectURL(new Blob([bytes()], { type: "audio/mpeg" }));
  return { offset: +clip.dataset.start, urls: [clip.url] };
}

function play(call, from, to, trigger) {
  if (now) {
    pause();
    now.call.classList.remove("current");
    now.call.querySelectorAll(".line.now").forEach((line) => line.classList.remove("now"));
    now.sounds.forEach((sound) => sound.remove());
  }
  const { offset, urls } = sources(call, from, to);
  const sounds = urls.map((url) => $("player").appendChild(new Audio(url)));
  now = { call, sounds, offset, stop: to ?? Infinity, trigger };
  call.classList.add("current");
  $("player").hidden = false;
  $("playing").textContent = call.querySelector(".name b").textContent;
  $("playing").href = "#" + call.id;
  $("position").textContent = "";
  $("trouble").textContent = urls.length ? "" : "This call has no audio.";
  for (const sound of sounds) {
    sound.currentTime = (from - offset) / 1000;
    sound.onended = () => sounds === now.sounds && pause();
    sound.ontimeupdate = follow; // animation frames stop in a hidden tab
    sound.onerror = () => {
      pause();
      $("trouble").textContent = call.matches(".whole")
        ? "This recording cannot be opened."
        : "This part is not in the report, and the project's recording cannot be opened from here.";
    };
  }
  if (sounds.length) resume();
}

function mark(sounding) {
  $("player").classList.toggle("sounding", sounding);
  now.trigger?.classList.toggle("sounding", sounding);
}

function pause() {
  now.sounds.forEach((sound) => sound.pause());
  mark(false);
}

function resume() {
  // A refusal is either a newer click or a bad file, which onerror reports.
  now.sounds.forEach((sound) => sound.play().catch(() => {}));
  mark(true);
  const frame = () => { follow(); if (!now.sounds[0]?.paused && now.sounds.length) requestAnimationFrame(frame); };
  requestAnimationFrame(frame);
}

function follow() {
  if (!now.sounds.length) return;
  const ms = now.offset + now.sounds[0].currentTime * 1000;
  const tenths = Math.floor(ms / 100);
  $("position").textContent = `${Math.floor(tenths / 600)}:${((tenths % 600) / 10).toFixed(1).padStart(4, "0")}`;
  const wave = now.call.querySelector(".wave");
  if (wave) wave.querySelector(".playhead").style.left = `${Math.min(100, (100 * ms) / wave.dataset.length)}%`;
  for (const line of now.call.querySelectorAll(".line[data-from]")) {
    const isNow = +line.dataset.from <= ms && ms < +line.dataset.end;
    const pane = isNow && !line.matches(".now") && line.closest(".follows");
    if (pane) pane.scrollTop = line.offsetTop - pane.clientHeight / 3;
    line.classList.toggle("now", isNow);
  }
  if (ms >= now.stop) {
    now.stop = Infinity;
    pause();
  }
}

function activate(event) {
  if (event.target.closest("a")) return;
  const trigger = event.target.closest("[data-from]");
  const wave = event.target.closest(".wave");
  if (trigger?.classList.contains("sounding")) {
    pause();
  } else if (trigger && !(trigger.matches(".line") && String(getSelection()))) {
    const { call, from, to } = trigger.dataset;
    play(call ? $(call) : trigger.closest(".call"), +from, to && +to, trigger);
  } else if (wave) {
    const box = wave.getBoundingClientRect();
    play(wave.closest(".call"), ((event.clientX - box.left) / box.width) * wave.dataset.length);
  }
}

$("toggle").addEventListener("click", () => ($("player").classList.contains("sounding") ? pause() : now.sounds.length && resume()));
document.addEventListener("keydown", (event) => event.key === "Enter" && event.target.matches(".line") && activate(event));
document.addEventListener("click", activate);
