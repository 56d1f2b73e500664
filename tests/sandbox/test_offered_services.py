def test_a_service_is_reached_with_no_network_and_only_from_the_sandbox_that_it_was_offered_to(backend, open_sandbox):
    offered, other = open_sandbox(backend, network="none"), open_sandbox(backend, network="none")
    port = offered.offer("echo", lambda connection: connection.sendall(connection.recv(100).upper()))
    ask = f"exec 3<>/dev/tcp/127.0.0.1/{port} && echo hello >&3 && cat <&3"
    assert offered.run(ask, timeout=30).stdout.head == b"HELLO\n"
    assert b"Connection refused" in other.run(ask, timeout=30).stderr.head
