"""What the tests and the benchmarks build their mail, mailboxes and servers with."""
