// The tags of a packet's items. Records and pages have shorter codes than the others' `u3`.

export const LEAVE = 0;
export const CALLS = 1;
export const BULK = 2;
export const FRAGMENT = 3;
export const ACKS = 4;
export const RESYNC = 5;
export const INPUTS = 6;
export const END = 7;
export const RECORD = 8;
export const PAGE = 9;
