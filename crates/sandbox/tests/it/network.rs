//! The proxy is the only way out, and the session's sockets are out of reach.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, UdpSocket};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram, UnixListener};
use std::sync::{Arc, mpsc};

use hostward_sandbox::{Plan, Tier};

use crate::support::{LANDLOCK, Machine, NAMESPACES, SETUPS, tool};

/// Answers `count` requests, and returns its address.
fn website(count: usize) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten().take(count) {
            BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
            let _ =
                stream.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 7\r\nConnection: close\r\n\r\nwelcome");
        }
    });
    address
}

#[tokio::test]
async fn only_listed_hosts_are_reached_and_only_by_proxy() {
    for setup in SETUPS {
        let machine = Machine::new();
        let (listed, unlisted) = (website(2), TcpListener::bind("127.0.0.1:0").unwrap());
        let other = unlisted.local_addr().unwrap().to_string();
        let (report, reports) = mpsc::channel();
        let mut plan = machine.plan();
        plan.policy.hosts.push(listed.parse().unwrap());
        plan.on_blocked = Some(Arc::new(move |blocked| report.send(blocked.to_string()).unwrap()));
        let mut server = setup.start(&plan).await;

        server.is_kept_from(&["tcp", &listed]).await;
        server.is_kept_from(&["tcp", &other]).await;
        if setup.is_off() {
            continue;
        }
        for form in ["CONNECT @", "GET http://@/"] {
            assert!(server.can(&["proxy", &form.replace('@', &listed)]).await.ends_with("welcome"));
            assert!(server.can(&["proxy", &form.replace('@', &other)]).await.starts_with("HTTP/1.1 403"));
        }
        unlisted.set_nonblocking(true).unwrap();
        unlisted.accept().expect_err("nothing may arrive");
        let reports: Vec<_> = reports.try_iter().collect();
        assert_eq!(reports.len(), 1);
        assert!(reports[0].ends_with(&format!("`hosts = [\"{other}\"]` under [servers.notes.sandbox]")));
    }
}

#[tokio::test]
async fn the_proxys_port_on_another_address_and_datagrams_lead_nowhere() {
    for setup in SETUPS {
        let machine = Machine::new();
        let mut server = setup.start(&machine.plan()).await;
        if setup.0 == Tier::Landlock {
            let proxy = server.can(&["variable", "HTTP_PROXY"]).await;
            let beside = proxy.replace("http://127.0.0.1", "127.0.0.2");
            let _listener = TcpListener::bind(&beside).unwrap();
            server.is_kept_from(&["tcp", &beside]).await;
            server.is_kept_from(&["listen"]).await;
        }
        let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
        // With namespaces it is sent, to a loopback of the server's own.
        server.expect(setup.0 != Tier::Landlock, &["udp", &socket.local_addr().unwrap().to_string()]).await;
        socket.set_nonblocking(!setup.is_off()).unwrap();
        assert_eq!(socket.recv(&mut [0]).is_ok(), setup.is_off(), "{setup:?}");
    }
}

#[tokio::test]
async fn the_sessions_sockets_are_unreachable_even_in_a_grant() {
    for setup in SETUPS {
        let machine = Machine::new();
        let (outside, inside) = (machine.folder("run") + "/agent", machine.folder("work") + "/agent");
        let (log, name) = (machine.path("work/log"), machine.path("abstract"));
        let _listeners = [&outside, &inside].map(|path| UnixListener::bind(path).unwrap());
        let _log = UnixDatagram::bind(&log).unwrap();
        let _named = UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name).unwrap()).unwrap();
        let mut plan = machine.plan();
        plan.policy.write.push(machine.path("work").into());
        let mut server = setup.start(&plan).await;

        for attempt in [["unix", &outside], ["unix", &inside], ["datagram", &log], ["abstract", &name]] {
            server.is_kept_from(&attempt).await;
        }
        server.expect(setup.0 != Tier::Landlock, &["own-socket", "mine"]).await;
    }
}

#[tokio::test]
#[ignore = "needs Node and Python"]
async fn node_and_python_find_the_proxy_by_themselves() {
    let node = "fetch(process.argv[1]).then(reply => reply.text()).then(console.log)";
    let python = "import sys, httpx2; print(httpx2.get(sys.argv[1]).text)";
    for (program, flag, code) in [("node/bin/node", "-e", node), ("py/bin/python", "-c", python)] {
        for setup in [NAMESPACES, LANDLOCK] {
            let (machine, listed) = (Machine::new(), website(1));
            let args = vec![flag.into(), code.into(), format!("http://{listed}/")];
            let mut plan = Plan { program: tool(program), args, ..machine.plan() };
            plan.policy.hosts.push(listed.parse().unwrap());
            assert_eq!(setup.start(&plan).await.line().await, "welcome");
        }
    }
}
