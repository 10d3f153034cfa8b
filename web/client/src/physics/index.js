export { aim, predictMovers } from "./predict.js";

/** @typedef {import("./levels.js").FetchLevel} FetchLevel */
/** @typedef {import("./levels.js").Level} Level */
/** @typedef {import("./levels.js").Levels} Levels */
