// Preloaded into a run of the command. At exit it saves all the code that V8 has loaded or compiled for the bundle.
const fs = require("node:fs");
const path = require("node:path");
const v8 = require("node:v8");
const vm = require("node:vm");

const cache = path.join(__dirname, "../../dist/tandem.cache");

// A cache is accepted only under the flags that it was saved with, and a run changes them after loading it.
v8.setFlagsFromString = () => {};

vm.Script = class extends vm.Script {
  constructor(source, options) {
    super(source, options);
    process.on("exit", () => {
      fs.writeFileSync(`${cache}.new`, this.createCachedData());
      fs.renameSync(`${cache}.new`, cache);
    });
  }
};
