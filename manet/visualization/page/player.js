// Plays a recording: its video with the people drawn on it, or else the people alone.

import { detailOf } from "./detail.js";
import { add } from "./dom.js";
import { drawPeople } from "./figure.js";

export class Player {
  recording = null;
  detail = null;
  time = 0;
  playing = false;
  span = null; // a bout, at whose end it stops or loops
  loops = false;
  person = "";
  withBones = true;
  captions = null; // from a person's name to the lines beside them
  onFrame = () => {};
  onUnplayable = () => {};

  constructor(element) {
    element.classList.add("player");
    this.video = add(element, "video", { preload: "auto", playsInline: true });
    this.canvas = add(element, "canvas");
    this.note = add(element, "p", { className: "note", hidden: true });
    this.video.onerror = () => this.#fail();
    // A browser plays the sound of a file whose picture it cannot decode, and reports nothing.
    this.video.onloadedmetadata = () => (this.video.videoWidth ? this.#follow() : this.#fail());
    this.resizing = new ResizeObserver(() => this.draw());
    this.resizing.observe(element);
  }

  get frame() {
    return this.detail ? this.detail.frameAt(this.time) : 0;
  }

  /** Resolves to whether that is still the recording on show. */
  async show(recording) {
    if (recording !== this.recording) {
      Object.assign(this, { recording, detail: null, time: 0, span: null, playing: false });
      this.setSource(recording.playable ?? recording.video);
    }
    const detail = await detailOf(recording);
    if (recording !== this.recording) return false;
    this.detail = detail;
    this.draw();
    return true;
  }

  setSource(address) {
    this.hasVideo = Boolean(address);
    this.video.hidden = !address;
    this.note.hidden = true;
    if (address) this.video.src = address;
    else this.video.removeAttribute("src");
    this.video.load();
  }

  showFrame(frame) {
    if (!this.detail) return;
    this.time = this.detail.middleOf(this.detail.within(frame));
    this.#follow();
    this.draw();
  }

  showSpan(span, playing) {
    Object.assign(this, { span, playing });
    this.showFrame(this.detail.firstFrameOf(span));
    this.setPlaying(playing);
  }

  setPlaying(playing) {
    if (!this.detail) return;
    this.playing = playing;
    cancelAnimationFrame(this.request);
    if (!playing) return this.showFrame(this.frame);
    if (this.frame >= this.detail.within(Infinity)) this.showFrame(0);
    if (this.span && !this.loops && this.frame >= this.detail.lastFrameOf(this.span))
      this.span = null;
    this.#startVideo();
    this.drawnAt = performance.now();
    this.#advance();
  }

  close() {
    cancelAnimationFrame(this.request);
    this.resizing.disconnect();
    this.recording = null;
    this.setSource(null);
  }

  draw() {
    if (!this.detail) return this.canvas.getContext("2d").clearRect(0, 0, 1e5, 1e5);
    const { person, captions, hasVideo } = this;
    const style = {
      person,
      captions,
      withBones: this.withBones || !hasVideo,
      withHeads: !hasVideo,
    };
    this.drawn = drawPeople(this.canvas, this.detail, this.frame, style);
    this.onFrame();
  }

  #advance = () => {
    if (!this.playing) return;
    const now = performance.now();
    if (!this.hasVideo) this.time += (now - this.drawnAt) / 1000;
    else if (this.video.readyState) this.time = this.video.currentTime;
    this.drawnAt = now;
    const last = this.span ? this.detail.lastFrameOf(this.span) : this.detail.within(Infinity);
    if (this.time >= this.detail.timeOf(last + 1) || (this.hasVideo && this.video.ended)) {
      this.playing = Boolean(this.span && this.loops);
      this.showFrame(this.playing ? this.detail.firstFrameOf(this.span) : last);
    } else this.draw();
    this.request = requestAnimationFrame(this.#advance);
  };

  #follow() {
    if (!this.hasVideo || !this.video.readyState) return;
    if (!this.playing) this.video.pause();
    this.video.currentTime = this.time;
    if (this.playing) this.#startVideo();
  }

  #startVideo() {
    // It is refused when another source or a pause comes first, which needs no answer.
    if (this.hasVideo) this.video.play().catch(() => {});
  }

  #fail() {
    if (!this.hasVideo) return;
    this.setSource(null);
    this.draw();
    this.onUnplayable(this.recording);
  }
}
