//! The names of operations, for errors and reports.

use crate::error::{Result, require};

/// When an operation runs; `types.wit` describes each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Mode {
    Blocking,
    Nonblocking,
    Persistent,
}

impl Mode {
    /// For a call without a persistent form. `cause` is the error's text.
    #[inline]
    pub(crate) fn require_once(self, cause: &str) -> Result<()> {
        require!(self != Self::Persistent, ARG, "{cause}");
        Ok(())
    }
}

macro_rules! operations {
    ($($variant:ident $name:literal,)*) => {
        /// What a request does. The v and w forms of a collective are one operation with it.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Operation {
            $(#[doc = concat!("`", $name, "`")] $variant,)*
        }

        impl Operation {
            pub(crate) const ALL: &[(Self, &str)] = &[$((Self::$variant, $name),)*];
        }
    };
}

// Collectives come first, since their packets have only six bits for which they are.
operations! {
    CloseSession "MPI_Finalize",
    Barrier "MPI_Barrier",
    Broadcast "MPI_Bcast",
    Gather "MPI_Gather",
    Scatter "MPI_Scatter",
    AllGather "MPI_Allgather",
    AllToAll "MPI_Alltoall",
    Reduce "MPI_Reduce",
    AllReduce "MPI_Allreduce",
    ReduceScatter "MPI_Reduce_scatter",
    Scan "MPI_Scan",
    ExclusiveScan "MPI_Exscan",
    NeighborAllGather "MPI_Neighbor_allgather",
    NeighborAllToAll "MPI_Neighbor_alltoall",
    NeighborAllReduce "MPIX_Neighbor_allreduce",
    DynamicBroadcast "MPIX_Bcast_dyn",
    DynamicGather "MPIX_Gather_dyn",
    DynamicAllGather "MPIX_Allgather_dyn",
    DynamicScatter "MPIX_Scatter_dyn",
    RequestedScatter "MPIX_Scatterdv",
    RequestedReduceScatter "MPIX_Reduce_scatterdv",
    SparseAllToAll "MPIX_Alltoalldv",
    Duplicate "MPI_Comm_dup",
    Split "MPI_Comm_split",
    Create "MPI_Comm_create",
    CreateAmong "MPI_Comm_create_group",
    FromGroup "MPI_Comm_create_from_group",
    Connect "MPI_Intercomm_create",
    Merge "MPI_Intercomm_merge",
    Spawn "MPI_Comm_spawn",
    Accept "MPI_Comm_accept",
    ConnectToPort "MPI_Comm_connect",
    CreateCartesian "MPI_Cart_create",
    CreateSubgrid "MPI_Cart_sub",
    CreateGraph "MPI_Graph_create",
    CreateAdjacent "MPI_Dist_graph_create_adjacent",
    CreateDistributed "MPI_Dist_graph_create",
    CreateStencil "MPIX_Cart_to_graph",
    Publish "MPIX_Session_publish_pset",
    CreateWindow "MPI_Win_create",
    AllocateShared "MPI_Win_allocate_shared",
    FreeWindow "MPI_Win_free",
    Fence "MPI_Win_fence",
    OpenFile "MPI_File_open",
    CloseFile "MPI_File_close",
    ResizeFile "MPI_File_set_size",
    Preallocate "MPI_File_preallocate",
    SyncFile "MPI_File_sync",
    SetAtomicity "MPI_File_set_atomicity",
    SetView "MPI_File_set_view",
    SeekShared "MPI_File_seek_shared",
    ReadAll "MPI_File_read_all",
    WriteAll "MPI_File_write_all",
    ReadOrdered "MPI_File_read_ordered",
    WriteOrdered "MPI_File_write_ordered",
    Send "MPI_Send",
    SynchronousSend "MPI_Ssend",
    Receive "MPI_Recv",
    SendReceive "MPI_Sendrecv",
    PartitionedSend "MPI_Psend",
    PartitionedReceive "MPI_Precv",
    Probe "MPI_Probe",
    FlushBuffer "MPI_Buffer_flush",
    Generalized "MPI_Grequest_start",
    StartEpoch "MPI_Win_start",
    CompleteEpoch "MPI_Win_complete",
    WaitForOrigins "MPI_Win_wait",
    Lock "MPI_Win_lock",
    LockAll "MPI_Win_lock_all",
    Unlock "MPI_Win_unlock",
    Flush "MPI_Win_flush",
    Put "MPI_Put",
    Get "MPI_Get",
    Accumulate "MPI_Accumulate",
    GetAccumulate "MPI_Get_accumulate",
    DeleteFile "MPI_File_delete",
    MeasureFile "MPI_File_get_size",
    Seek "MPI_File_seek",
    SharedPosition "MPI_File_get_position_shared",
    ReadFile "MPI_File_read",
    WriteFile "MPI_File_write",
}

impl Operation {
    /// What the member that a call on a window waits for is to it.
    pub(crate) fn role_of_peer(self) -> Option<&'static str> {
        match self {
            Self::WaitForOrigins => Some("origin"),
            Self::StartEpoch
            | Self::CompleteEpoch
            | Self::Lock
            | Self::Unlock
            | Self::Flush
            | Self::Put
            | Self::Get
            | Self::Accumulate
            | Self::GetAccumulate => Some("target"),
            _ => None,
        }
    }

    /// The name of the C call that does it in this mode.
    pub fn name(self, mode: Mode) -> String {
        let name = Self::ALL[self as usize].1;
        let (prefix, stem) = name.split_once('_').expect("every name has a prefix");
        match (mode, self) {
            (Mode::Blocking, _) | (_, Self::Generalized | Self::FreeWindow | Self::CloseFile) => {
                name.to_owned()
            }
            (_, Self::ReadOrdered | Self::WriteOrdered) => format!("{name}_begin"),
            _ if name.starts_with("MPI_File_") => name.replace("File_", "File_i"),
            (Mode::Nonblocking, Self::FlushBuffer) => "MPI_Buffer_iflush".to_owned(),
            (Mode::Nonblocking, Self::Duplicate) => "MPI_Comm_idup".to_owned(),
            (_, Self::Put | Self::Get | Self::Accumulate | Self::GetAccumulate) => {
                format!("{prefix}_R{}", stem.to_lowercase())
            }
            (Mode::Nonblocking, _) => format!("{prefix}_I{}", stem.to_lowercase()),
            (Mode::Persistent, _) => format!("{name}_init"),
        }
    }
}
