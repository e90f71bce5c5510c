//! Nodes in one process, linked over loopback: start-up, traffic, and peers that misbehave.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use wasmpi_engine::{Arriving, Bulk, FrameError, Inbox, Links, MAX_PIECE};
use wasmpi_marshal::Span;
use wasmpi_net::*;

const PATIENCE: Duration = Duration::from_secs(60);

type Started = Result<(Arc<Network>, Vec<Member>), StartError>;

fn options(encrypt: bool) -> Options {
    Options {
        encrypt,
        start_timeout: PATIENCE,
        ..Options::default()
    }
}

fn named(name: &str) -> Introduction {
    Introduction {
        name: name.into(),
        programs: vec![name.len() as u32],
        ..Introduction::default()
    }
}

fn listen(nodes: u32, options: Options) -> (SocketAddr, JoinHandle<Started>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, token) = (
        listener.local_addr().unwrap(),
        Token::new("secret").unwrap(),
    );
    let bootstrap = Bootstrap::Listen {
        listener,
        nodes,
        token,
    };
    (
        address,
        thread::spawn(move || connect(bootstrap, named("first"), &options)),
    )
}

fn join(
    address: SocketAddr,
    token: &str,
    introduction: Introduction,
    options: Options,
) -> JoinHandle<Started> {
    let bootstrap = Bootstrap::Join {
        address: address.to_string(),
        token: Token::new(token).unwrap(),
    };
    thread::spawn(move || connect(bootstrap, introduction, &options))
}

fn started(node: JoinHandle<Started>) -> Arc<Network> {
    node.join().unwrap().unwrap().0
}

fn failure(node: JoinHandle<Started>) -> String {
    node.join()
        .unwrap()
        .err()
        .expect("start-up should fail")
        .to_string()
}

fn cluster(nodes: u32, options: &Options) -> Vec<Arc<Network>> {
    let (address, first) = listen(nodes, options.clone());
    let others = (1..nodes).map(|node| {
        join(
            address,
            " secret\r\n",
            named(&node.to_string()),
            options.clone(),
        )
    });
    let all: Vec<_> = [first].into_iter().chain(others).collect();
    all.into_iter().map(started).collect()
}

fn close(networks: &[Arc<Network>]) {
    thread::scope(|scope| {
        networks
            .iter()
            .for_each(|network| drop(scope.spawn(|| network.close())))
    });
}

fn event(network: &Network) -> Event {
    network
        .next_event(Some(Instant::now() + PATIENCE))
        .expect("an event")
}

fn loss(network: &Network) -> Loss {
    match event(network) {
        Event::Lost(loss) => loss,
        other => panic!("{other:?}"),
    }
}

fn eventually(condition: impl Fn() -> bool) {
    let began = Instant::now();
    while !condition() {
        assert!(began.elapsed() < PATIENCE);
        thread::sleep(Duration::from_millis(1));
    }
}

/// What arrived from each node: its frames end to end, and its transfers end to end.
#[derive(Default)]
struct Recorder([Mutex<(Vec<u8>, Vec<u8>)>; 5]);

impl Inbox for Recorder {
    fn receive(&self, from: u32, frame: &[u8]) -> Result<(), FrameError> {
        if frame == b"bad" {
            return Err(FrameError("a bad frame".into()));
        }
        self.0[from as usize].lock().0.extend(frame);
        Ok(())
    }

    fn receive_piece(&self, from: u32, piece: &mut dyn Arriving) -> Result<(), FrameError> {
        let mut room = vec![0; piece.remaining()];
        let got = piece.read(room.as_mut_slice().into());
        self.0[from as usize].lock().1.extend(&room[..got]);
        Ok(())
    }
}

fn record(network: &Network, more_may_follow: fn() -> bool) -> &'static Recorder {
    let recorder: &Recorder = Box::leak(Box::default());
    network.attach(recorder, more_may_follow);
    recorder
}

struct Counted(&'static [u8], Arc<AtomicUsize>);

impl Bulk for Counted {
    fn piece(&self) -> Span<'_> {
        Span::from(self.0).first(MAX_PIECE)
    }

    fn advance(&mut self) -> bool {
        self.0 = self.0.get(MAX_PIECE..).unwrap_or_default();
        !self.0.is_empty()
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        self.1.fetch_add(1, SeqCst);
    }
}

/// No thread of the test polls, as when every rank computes.
#[test]
fn every_pair_carries_frames_transfers_and_control_messages() {
    let data = vec![0; (9 << 20) + 3].leak();
    fastrand::Rng::with_seed(1).fill(data);
    let (data, short) = (&*data, &data[..1 << 20]);
    for (nodes, encrypt) in [(2, false), (2, true), (4, false), (4, true)] {
        let networks = cluster(nodes, &options(encrypt));
        let recorders: Vec<_> = networks
            .iter()
            .map(|network| record(network, || true))
            .collect();
        let pairs = || {
            (0..nodes).flat_map(|a| {
                (0..nodes)
                    .filter(move |&b| a != b)
                    .map(move |b| (a as usize, b))
            })
        };
        let returned = Arc::new(AtomicUsize::new(0));
        for (from, to) in pairs() {
            networks[from].send_bulk(to, Box::new(Counted(data, returned.clone())));
            for frame in short.chunks(1001 + 30_000 * (from % 2)) {
                networks[from].send(to, &frame[..9], frame[9..].into());
            }
            networks[from].tell(to, &"x".repeat(300_000 + from));
        }
        for (from, to) in pairs() {
            let arrived = &recorders[to as usize].0[from];
            eventually(|| arrived.lock().1.len() == data.len());
            let Event::Message(message) = event(&networks[to as usize]) else {
                panic!()
            };
            assert_eq!(
                message.decode::<String>().unwrap().len(),
                300_000 + message.from as usize
            );
            eventually(|| arrived.lock().0.len() == short.len());
            assert!(*arrived.lock() == (short.to_vec(), data.to_vec()));
        }
        eventually(|| returned.load(SeqCst) == pairs().count());
        close(&networks);
        for network in &networks {
            (1..nodes).for_each(|_| assert!(matches!(event(network), Event::Left(_))));
        }
    }
}

#[test]
fn nodes_are_numbered_by_name_and_learn_of_each_other() {
    let (address, first) = listen(3, options(true));
    let zeta = join(address, "secret", named("zeta"), options(true));
    thread::sleep(Duration::from_millis(100));
    let be = join(address, "secret", named("be"), options(true));
    for (node, started) in [first, be, zeta].into_iter().enumerate() {
        let (network, members) = started.join().unwrap().unwrap();
        assert_eq!(network.node(), node as u32);
        assert!(members[1].shares_cores_with(&members[2]));
        let introductions: Vec<_> = members
            .into_iter()
            .map(|member| member.introduction)
            .collect();
        assert_eq!(introductions, ["first", "be", "zeta"].map(named));
    }
    assert!(
        TcpStream::connect(address).is_err(),
        "the port closes after start-up"
    );
}

#[test]
fn nodes_that_disagree_all_say_how() {
    let (address, first) = listen(2, options(true));
    let mut introduction = named("second");
    introduction
        .settings
        .insert("--machine".into(), "1=s390x".into());
    for node in [first, join(address, "secret", introduction, options(true))] {
        let expected =
            "nodes disagree about --machine: node 0 (first) has none, node 1 (second) has 1=s390x";
        assert_eq!(failure(node), expected);
    }
}

#[test]
fn strangers_are_turned_away_and_the_job_still_starts() {
    static REFUSALS: Mutex<Vec<String>> = Mutex::new(Vec::new());
    for encrypt in [true, false] {
        let on_refusal = |refusal: &str| REFUSALS.lock().push(refusal.to_owned());
        let (address, first) = listen(
            2,
            Options {
                on_refusal,
                ..options(encrypt)
            },
        );
        let told = |text: &str| {
            eventually(|| {
                REFUSALS
                    .lock()
                    .drain(..)
                    .any(|refusal| refusal.contains(text))
            })
        };

        let wrong = failure(join(address, "guess", named("x"), options(encrypt)));
        assert!(wrong.contains("different tokens"), "{wrong}");
        told("different tokens");
        let mixed = failure(join(address, "secret", named("x"), options(!encrypt)));
        assert!(mixed.contains("--plaintext"), "{mixed}");
        told("--plaintext");
        for (bytes, refusal) in [
            (&b"GET / HTTP/1.1\r\n\r\n"[..], "does not speak"),
            (b"wasmpi\r\n\x09\0\0\0", "version 9"),
        ] {
            let mut stranger = TcpStream::connect(address).unwrap();
            stranger.write_all(bytes).unwrap();
            told(refusal);
        }

        // More than the listener keeps: the oldest are dropped, and a real node still gets in.
        let mut idle: Vec<_> = (0..300)
            .map(|_| TcpStream::connect(address).unwrap())
            .collect();
        idle[0]
            .set_read_timeout(Some(Duration::from_secs(8)))
            .unwrap();
        assert!(idle[0].read_to_end(&mut Vec::new()).is_ok());
        let second = join(address, "secret", named("second"), options(encrypt));
        close(&[started(first), started(second)]);
    }
}

#[test]
fn a_listener_of_another_version_is_refused_at_once() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let node = join(
        listener.local_addr().unwrap(),
        "secret",
        named("x"),
        options(true),
    );
    let (mut socket, _) = listener.accept().unwrap();
    socket.write_all(b"wasmpi\r\n\x09\0\0\0").unwrap();
    let expected = format!("it speaks protocol version 9 and this node version {PROTOCOL_VERSION}");
    assert!(failure(node).contains(&expected));
}

#[test]
fn a_node_that_never_arrives_ends_the_wait_everywhere() {
    let (address, first) = listen(
        3,
        Options {
            start_timeout: Duration::from_secs(2),
            ..options(true)
        },
    );
    for node in [
        join(address, "secret", named("second"), options(true)),
        first,
    ] {
        assert_eq!(
            failure(node),
            "only 2 of 3 nodes (first, second) arrived within 2s"
        );
    }
}

#[test]
fn an_unknown_interface_is_named_with_those_that_exist() {
    let options = Options {
        interface: Some("ib7".into()),
        ..options(true)
    };
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let error = failure(join(
        listener.local_addr().unwrap(),
        "secret",
        named("x"),
        options,
    ));
    assert!(
        error.contains("\"ib7\"") && error.contains("lo (127.0.0.1)"),
        "{error}"
    );
}

/// Passes one connection on to `target`. While `cut` is set it passes nothing; `seen` gets a copy.
fn relay(
    target: SocketAddr,
    cut: &'static AtomicBool,
    seen: &'static Mutex<Vec<u8>>,
) -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let pump = move |mut from: &TcpStream, mut to: &TcpStream| {
        let mut bytes = [0; 4096];
        while let Ok(length @ 1..) = from.read(&mut bytes) {
            seen.lock().extend(&bytes[..length]);
            if !cut.load(SeqCst) && to.write_all(&bytes[..length]).is_err() {
                break;
            }
        }
    };
    thread::spawn(move || {
        let (near, far) = (
            listener.accept().unwrap().0,
            TcpStream::connect(target).unwrap(),
        );
        thread::scope(|scope| {
            scope.spawn(|| pump(&near, &far));
            pump(&far, &near);
        });
    });
    address
}

#[test]
fn only_plaintext_can_be_read_on_the_way() {
    for encrypt in [true, false] {
        let seen = Box::leak(Box::default());
        let (address, first) = listen(2, options(encrypt));
        let address = relay(address, Box::leak(Box::default()), seen);
        let second = join(address, "secret", named("recognisable"), options(encrypt));
        close(&[started(first), started(second)]);
        let seen = String::from_utf8_lossy(&seen.lock()).into_owned();
        assert_eq!(seen.contains("recognisable"), !encrypt);
        assert!(!seen.contains("secret"));
    }
}

#[test]
fn quiet_nodes_stay_and_a_cut_link_is_told_to_all() {
    let options = Options {
        node_timeout: Duration::from_secs(1),
        ..options(true)
    };
    let cut = Box::leak(Box::default());
    let (address, first) = listen(3, options.clone());
    let near = join(address, "secret", named("1"), options.clone());
    let far = join(
        relay(address, cut, Box::leak(Box::default())),
        "secret",
        named("2"),
        options,
    );
    let networks = [first, near, far].map(started);
    assert!(
        networks[0]
            .next_event(Some(Instant::now() + Duration::from_secs(2)))
            .is_none()
    );
    cut.store(true, SeqCst);
    // Node 1 still hears both, so it can only know from one of them.
    for network in &networks {
        let Loss {
            node,
            reporter,
            cause,
        } = loss(network);
        assert!([(0, 2), (2, 0)].contains(&(node, reporter)));
        assert_eq!(cause, "nothing was heard from it for 1s");
    }
    close(&networks);
}

#[test]
fn a_frame_that_the_engine_refuses_loses_its_sender() {
    let networks = cluster(3, &options(false));
    record(&networks[0], || false);
    networks[2].send(0, b"bad", [][..].into());
    for network in &networks {
        assert_eq!(
            loss(network),
            Loss {
                node: 2,
                reporter: 0,
                cause: "it sent a bad frame".into()
            }
        );
    }
}

#[test]
fn sleeping_workers_serve_the_links_and_wake_by_name() {
    let networks = cluster(2, &options(false));
    let recorder = record(&networks[0], || false);
    networks[0].wake(5);
    networks[0].sleep(5, None);
    networks[0].sleep(5, Some(Duration::from_millis(1)));
    let sleep = |worker| {
        let network = networks[0].clone();
        thread::spawn(move || network.sleep(worker, None))
    };
    let mut sleepers: Vec<_> = (0..3).map(sleep).collect();
    for worker in 0..3 {
        networks[1].send(0, &[1], [][..].into());
        eventually(|| recorder.0[1].lock().0.len() == worker + 1);
        assert!(sleepers.iter().all(|sleeper| !sleeper.is_finished()));
        networks[0].wake(worker);
        sleepers.remove(0).join().unwrap();
    }
    close(&networks);
}
