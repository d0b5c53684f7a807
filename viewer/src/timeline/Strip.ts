// A lane's narrow spans as one line of pixels, stretched to its height. Zoomed out, that is one
// call to the canvas in place of a thousand.
import type { Canvas } from "./scene";

const line = document.createElement("canvas");
const pixelsOfFills = new Map<string, number>();

/** `fill` is #rrggbb. */
function pixelOf(fill: string): number {
  let pixel = pixelsOfFills.get(fill);
  if (pixel === undefined) {
    const channels = [1, 3, 5].map((at) => Number.parseInt(fill.slice(at, at + 2), 16));
    pixel = new Uint32Array(Uint8Array.of(...channels, 255).buffer)[0] ?? 0;
    pixelsOfFills.set(fill, pixel);
  }
  return pixel;
}

export class Strip {
  private readonly pixels: Uint32Array<ArrayBuffer>;
  private isEmpty = true;

  constructor(width: number) {
    this.pixels = new Uint32Array(width);
  }

  set(left: number, right: number, fill: string): void {
    const pixel = pixelOf(fill);
    for (let x = left; x < right; x++) this.pixels[x] = pixel;
    this.isEmpty = false;
  }

  draw(canvas: Canvas, top: number, height: number): void {
    const width = this.pixels.length;
    if (this.isEmpty || width === 0) return;
    if (line.width !== width || line.height !== 1) Object.assign(line, { width, height: 1 });
    const image = new ImageData(new Uint8ClampedArray(this.pixels.buffer), width);
    line.getContext("2d")?.putImageData(image, 0, 0);
    canvas.imageSmoothingEnabled = false;
    canvas.drawImage(line, 0, top, width, height);
  }
}
