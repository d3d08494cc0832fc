/** A plugin does not notice that its parent is gone, and after SIGKILL no code of ours runs to tell it. */
import { spawn } from "node:child_process";

const SCRIPT = 'read line; kill -s KILL -- "-$1"; rm -rf -- "$2"';

/**
 * Leaves a shell reading a pipe that only this process holds. If the pipe closes, the shell kills the process group
 * and removes the folder. Returns the function that calls it off.
 *
 * Windows needs none: there, Node puts its children in a job that ends with it.
 */
export function reapWhenWeDie(processGroup: number, folder: string): () => void {
  const shell = spawn("/bin/sh", ["-c", SCRIPT, "tandem-reaper", String(processGroup), folder], {
    cwd: "/",
    env: { PATH: "/usr/bin:/bin" },
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  });
  // Without a shell the plugin still works, and is still ended on every exit that runs our code.
  shell.on("error", () => {}).unref();
  return () => void shell.kill("SIGKILL");
}
