export { pose } from "./systems/pose.js";
export { Client } from "./client.js";
export { alarmNotice, mayFire, safeZonesAround, safeZonesAt } from "./systems/safe-zones.js";
export { DisconnectError } from "./net/dialer.js";
export { RemoteClient, RequestError, connect } from "./net/remote.js";
export * from "./types.js";
export { CAUSES } from "./wire/tags.js";
