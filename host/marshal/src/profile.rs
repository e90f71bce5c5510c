//! How the members of a communicator can differ, and the codec that follows for each.

use serde::{Deserialize, Serialize};

use crate::{Codec, Representation};

/// How one member holds and sends data. Members are alike when their profiles are equal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Profile {
    /// What its buffers hold.
    pub memory: Representation,
    /// The machine that it stands for.
    pub machine: Representation,
}

impl Profile {
    /// A member that stands for no other machine.
    pub fn plain(memory: Representation) -> Self {
        Self {
            memory,
            machine: memory,
        }
    }
}

/// In what the members of a communicator differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Differences {
    /// Some are 32-bit guests, and some 64-bit.
    widths: bool,
    /// Nothing else does.
    only_widths: bool,
}

impl Differences {
    /// None if the members are all alike.
    pub fn among(members: &[Profile]) -> Option<Self> {
        let first = members.first()?;
        let is_plain = |member: &Profile| *member == Profile::plain(member.memory.of_guest());
        members.iter().any(|member| member != first).then(|| Self {
            widths: (members.iter())
                .any(|member| member.memory.has_wide_long() != first.memory.has_wide_long()),
            only_widths: members.iter().all(is_plain),
        })
    }

    /// Whether 32-bit guests meet 64-bit ones.
    pub fn has_mixed_widths(self) -> bool {
        self.widths
    }

    /// The codec of one of the members.
    ///
    /// Where guests differ only in width, all send in the wider form. Packed data then has no
    /// header, so a program that counts its bytes works as it does among like ranks.
    pub fn codec(self, member: Profile) -> Codec {
        let wire = match self.only_widths {
            true => Representation::COMMON,
            false => member.machine,
        };
        Codec {
            mixed_widths: self.widths,
            ..Codec::new(member.memory, wire, true)
        }
    }
}
