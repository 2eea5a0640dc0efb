#!/usr/bin/env node
const run = require('./kept-code.js');

// The dashboard has a separate code cache, so that a command does not load the dashboard's compiled code.
const opensDashboard = process.argv.length === (process.argv[2] === '-C' ? 4 : 2) && process.stdout.isTTY;
run('cli.js', opensDashboard ? 'dashboard' : 'command');
