#!/usr/bin/env node
// CommonJS, because starting Node's loader of ES modules takes longer than loading the whole of Tandem.
const fs = require("node:fs");
const { createRequire } = require("node:module");
const path = require("node:path");
const { pathToFileURL } = require("node:url");
const vm = require("node:vm");

const filename = path.join(__dirname, "../dist/tandem.cjs");
const cache = path.join(__dirname, "../dist/tandem.cache");

// Another version of Node than the one that built the cache ignores it, and compiles the source as usual.
const cachedData = fs.existsSync(cache) ? fs.readFileSync(cache) : undefined;
const script = new vm.Script(fs.readFileSync(filename, "latin1"), { filename, cachedData });
script.runInThisContext()(createRequire(filename), pathToFileURL(filename).href);
