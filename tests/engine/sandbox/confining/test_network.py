"""What a confined job can connect to. Every server here is the test's own."""

import socket

import pytest

from autosci.engine.sandbox.confining import restrict

OWN_SERVER = "s = socket.create_server(('127.0.0.1', 0)); socket.create_connection(s.getsockname())"
BY_HOST_NAME = "s = socket.create_server(('', 0)); socket.create_connection((socket.gethostname(), s.getsockname()[1]))"


@pytest.fixture
def server():
    with socket.create_server(("127.0.0.1", 0)) as listening:
        yield listening.getsockname()


def test_a_candidate_has_a_loopback_of_its_own_and_no_other_network(machine, server):
    if machine.mechanism == "landlock" and not machine.kernel.namespace:
        pytest.skip("this machine allows no unprivileged network namespace")
    with socket.socket(type=socket.SOCK_DGRAM) as datagrams:
        datagrams.bind(("127.0.0.1", 0))
        send = f"socket.socket(type=socket.SOCK_DGRAM).sendto(b'out', {datagrams.getsockname()})"
        machine.expect(allowed=[OWN_SERVER, BY_HOST_NAME, send], refused=[f"socket.create_connection({server})"])
        machine.expect(allowed=[f"socket.create_server({server})"])  # so the ports of two jobs never clash
        with pytest.raises(BlockingIOError):
            datagrams.recv(10, socket.MSG_DONTWAIT)


@pytest.mark.parametrize("who", [{"settings": {"network": True}}, {"users_own_code": True}, {"agent": True}], ids=str)
def test_the_network_is_there_for_those_who_may_have_it(machine, server, who):
    machine.expect(allowed=[f"socket.create_connection({server})"], **who)


def test_the_sockets_of_the_engine_and_of_an_ssh_agent_are_closed(machine):
    if machine.mechanism == "landlock" and machine.kernel.abi < restrict.SOCKETS_ABI:
        pytest.skip("this kernel's Landlock cannot stop a connection to a socket")
    addresses = [str(machine.state / "engine/socket"), str(machine.root / "agent"), f"\0{machine.root}"]
    servers = [socket.create_server(address, family=socket.AF_UNIX) for address in addresses]
    attempts = [f"socket.socket(socket.AF_UNIX).connect({address!r})" for address in addresses]
    try:
        machine.expect(refused=attempts, environment={"SSH_AUTH_SOCK": addresses[1]})
        machine.expect(attempts[1:2], attempts[:1], environment={"SSH_AUTH_SOCK": addresses[1]}, agent=True)
    finally:
        for listening in servers:
            listening.close()


@pytest.mark.parametrize("mechanism", ["landlock"])
def test_the_oldest_landlock_without_namespaces_still_guards_files_and_the_network(machine, server):
    machine.kernel = machine.kernel._replace(abi=restrict.OLDEST_ABI, namespace=False)
    machine.expect(
        allowed=["socket.socketpair(); socket.socket(socket.AF_UNIX).bind('own')", "open('data/train.csv')"],
        refused=[
            *[f"socket.create_connection({server})", "socket.socket(type=socket.SOCK_DGRAM)", OWN_SERVER],
            *[f"open({str(machine.hidden[0])!r})", "os.truncate('data/train.csv', 0)"],
        ],
    )
