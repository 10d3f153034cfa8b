// The one program that draws models and trails. Colours come out multiplied by their alpha.

import { NEAR } from "./camera.js";

export const VERTEX = `#version 300 es
layout(location = 0) in vec3 corner;
layout(location = 1) in vec3 cornerNormal;
layout(location = 2) in vec2 cornerUv;
layout(location = 3) in vec3 cornerColour;
layout(location = 4) in vec3 cornerEmitted;
uniform vec3 fromEye, scale;
uniform vec4 rotation, view;
uniform vec2 focus;
out vec3 normal, colour, emitted, ray;
out vec2 uv;

vec3 rotate(vec4 q, vec3 v) { return v + 2.0 * cross(q.xyz, cross(q.xyz, v) + q.w * v); }

void main() {
  ray = fromEye + rotate(rotation, corner * scale);
  normal = normalize(rotate(rotation, cornerNormal / scale));
  uv = cornerUv;
  colour = cornerColour;
  emitted = cornerEmitted;
  vec3 local = rotate(view, ray);
  // There is no far plane.
  gl_Position = vec4(local.xy * focus, -local.z - 2.0 * ${NEAR.toFixed(1)}, -local.z);
}`;

export const FRAGMENT = `#version 300 es
precision highp float;
in vec3 normal, colour, emitted, ray;
in vec2 uv;
uniform sampler2D colourTexture, specularTexture, emissiveTexture, normalTexture;
uniform float highlight, light;
uniform bool isTrail;
out vec4 pixel;

const vec3 SUN = vec3(-0.45, 0.8, 0.4), SKY = vec3(0.42, 0.48, 0.6), GROUND = vec3(0.16, 0.17, 0.22);
const vec3 ACCENT = vec3(0.3, 0.79, 0.94);

// Models carry no tangents, so the texture's axes come from how its coordinates change across the screen.
vec3 bend(vec3 smoothNormal) {
  vec3 alongX = cross(dFdy(ray), smoothNormal), alongY = cross(smoothNormal, dFdx(ray));
  vec2 du = vec2(dFdx(uv.x), dFdy(uv.x)), dv = vec2(dFdx(uv.y), dFdy(uv.y));
  vec3 right = alongX * du.x + alongY * du.y, down = alongX * dv.x + alongY * dv.y;
  vec3 tilt = texture(normalTexture, uv).rgb * 255.0 - 128.0;
  if (min(length(right), length(down)) == 0.0) return smoothNormal;
  return normalize(normalize(right) * tilt.x - normalize(down) * tilt.y + smoothNormal * max(tilt.z, 1.0));
}

void main() {
  vec4 paint = texture(colourTexture, uv);
  if (isTrail) {
    // Textures repeat, which would show the engine again at the far end.
    pixel = vec4(paint.rgb, 1.0) * paint.a * (1.0 - smoothstep(0.7, 0.9, uv.x));
    return;
  }
  vec3 toEye = -normalize(ray), facing = bend(normalize(gl_FrontFacing ? normal : -normal));
  vec3 lit = mix(GROUND, SKY, 0.5 + 0.5 * facing.y) + vec3(0.72, 0.66, 0.56) * max(dot(facing, SUN), 0.0);
  vec3 shine = texture(specularTexture, uv).rgb * pow(max(dot(facing, normalize(SUN + toEye)), 0.0), 40.0);
  float rim = pow(1.0 - min(abs(dot(facing, toEye)), 1.0), 3.0);
  vec3 glow = emitted + texture(emissiveTexture, uv).rgb;
  pixel = vec4((colour * paint.rgb * lit + shine + glow) * light + ACCENT * highlight * (0.03 + 0.45 * rim), 1.0);
}`;
