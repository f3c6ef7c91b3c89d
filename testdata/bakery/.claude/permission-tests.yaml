- name: tests run unasked
  allow: [npm test]
- name: secrets and history are safe
  deny: [Read(.env)]
  never: [git push --force]
