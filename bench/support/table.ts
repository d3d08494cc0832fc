// Prints figures as a Markdown table, under the machine that they were taken on.
import os from "node:os";

export const seconds = (value: number) => `${value.toFixed(value < 10 ? 2 : 1)} s`;
export const load = () => os.loadavg()[0].toFixed(1);
export const row = (...cells: (string | number)[]) => console.log(`| ${cells.join(" | ")} |`);

export function heading(...names: string[]) {
  const memory = `${Math.round(os.totalmem() / 2 ** 30)} GiB`;
  console.log(`${os.availableParallelism()} cores of ${os.cpus()[0].model}, ${memory}, Node ${process.version}\n`);
  row(...names);
  row(...names.map(() => "---"));
}
