export { Playback } from "./playback.js";
export { Recorder } from "./recorder.js";
