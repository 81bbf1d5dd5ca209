// Loaded by a Node process that a test starts. Node's clients ignore proxy variables, so every connection to another
// machine is sent to the fakes, or stopped. TLS still checks the vendor's name, against NODE_EXTRA_CA_CERTS.
'use strict';

const fs = require('fs');
const net = require('net');
const path = require('path');

const {INDOUBT_URL, INDOUBT_CA_FILE, INDOUBT_ALLOW_HOSTS = ''} = process.env;
const LOOPBACK = /^(localhost|.*\.localhost|(::ffff:)?127(\.\d+){3}|::1?|0\.0\.0\.0)$/;
const allowed = INDOUBT_ALLOW_HOSTS.split(',').filter(Boolean).map(globToRegExp);

function globToRegExp(glob) {
  return new RegExp(`^${glob.replace(/[.+^${}()|\\]/g, '\\$&').replace(/\*/g, '.*').replace(/\?/g, '.')}$`);
}

function isDirect(host, port) {
  return LOOPBACK.test(host) || allowed.some((pattern) => pattern.test(host) || pattern.test(`${host}:${port}`));
}

function redirect(fakes) {
  const connect = net.Socket.prototype.connect;
  net.Socket.prototype.connect = function (...given) {
    const args = Array.isArray(given[0]) ? given[0] : given; // net.connect passes them on as one array
    const options = typeof args[0] === 'object' ? args[0] : {port: args[0], host: args[1]};
    const host = (typeof options.host === 'string' && options.host.toLowerCase()) || 'localhost';
    if (options.path || isDirect(host, options.port)) {
      return connect.apply(this, given);
    }
    if (![80, 443].includes(Number(options.port))) {
      fs.appendFileSync(path.join(path.dirname(INDOUBT_CA_FILE), 'blocked'), `${host} ${options.port}\n`);
      const error = new Error(`indoubt stopped a connection to ${host}:${options.port}`);
      this.connecting = true;
      process.nextTick(() => this.destroy(Object.assign(error, {code: 'ECONNREFUSED'})));
      return this;
    }
    const aimed = {...options, host: fakes.hostname, port: Number(fakes.port), family: 0};
    return connect.call(this, aimed, ...args.filter((each) => typeof each === 'function'));
  };
}

if (INDOUBT_URL && INDOUBT_CA_FILE) {
  redirect(new URL(INDOUBT_URL));
}
