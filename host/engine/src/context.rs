//! Contexts, which tell the packets of one communicator from all others. Members derive one by
//! hashing what they already agree on, so it needs no agreement of its own.

/// What a hash is of, and the words that it takes. Two uses never hash the same input.
#[derive(Clone, Copy)]
pub(crate) enum Domain {
    /// `MPI_COMM_WORLD`: of spawned ranks, their context with their parents.
    World,
    /// `MPI_COMM_SELF`: of a spawned rank, its number.
    Alone,
    /// What a collective makes: its context and number, and which of several.
    Child,
    /// The runs of a persistent collective: the context and number of its `_init`.
    Persistent,
    /// A partitioned send: its communicator's context, and its number among its sender's.
    Partitioned,
    /// A partitioned receive that has not met its send: the same, among its receiver's.
    Unpaired,
    /// `MPI_Comm_create_group`: the parent, the group, the tag, and how often the group has met.
    Subgroup,
    /// A group with no parent: a label, the group, and how often it has met.
    Labelled,
    /// What names two leaders' exchange: a bridge's context, and a tag.
    Bridge,
    /// That exchange: its name, the two, and how often they have met.
    Leaders,
    /// An intercommunicator: what each of its groups has derived, and its members.
    Joined,
    /// The exchange of two roots that have met at a port: the number of their connection.
    Port,
    /// No context, but a group's list of ranks.
    ListedGroup,
    /// No context, but a group's first rank, stride and length.
    StridedGroup,
    /// No context, but the bytes of a string.
    Text,
}

/// The same in every build and on every host, since all the nodes of a job must agree on it.
pub(crate) fn derive(domain: Domain, words: impl IntoIterator<Item = u64>) -> u64 {
    let mut hasher = blake3::Hasher::new();
    for word in [domain as u64].into_iter().chain(words) {
        hasher.update(&word.to_le_bytes());
    }
    let mut context = [0; 8];
    hasher.finalize_xof().fill(&mut context);
    u64::from_le_bytes(context)
}

pub(crate) fn hash_text(text: &str) -> u64 {
    derive(Domain::Text, text.bytes().map(u64::from))
}

#[test]
fn a_context_is_the_start_of_the_blake3_hash_of_little_endian_words() {
    let bytes = b"\x02\0\0\0\0\0\0\0\x01\x02\0\0\0\0\0\0";
    let context = derive(Domain::Child, [0x201]).to_le_bytes();
    assert_eq!(context, blake3::hash(bytes).as_bytes()[..8]);
}
