// The first byte of a packet that a client sends.

export const HELLO = 1;
export const RESUME = 2;
export const DATA = 3;
