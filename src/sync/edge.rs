//! The happens-before edges on which the protocols stand.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edge {
    /// A thief's claim is visible before it reads `tail`.
    ClaimBeforeTail,
    /// A thief that sees a push sees the frame that was pushed.
    TailAfterPush,
    /// An owner that finds its parent stolen sees what the thief left for it.
    TheftBeforeHead,
    /// A thief has finished reading a frame that it gives back before anybody else has it.
    ReadBeforeGivingBack,
    /// A thief that finds a deque open sees the tail that it was opened with.
    OpenAfterSetUp,
    /// A thief that sees the tail of the next fiber sees that its claim is gone.
    TailAfterClose,
    /// What was written under a lock is visible to its next holder.
    Unlock,
    /// The last strand to arrive at a join sees what all the others did.
    Arrival,
    /// A worker that accepts an offer sees it.
    OfferBeforeTicket,
    /// A worker has read an offer before the next one is written.
    ReadBeforeOpening,
    /// A new region is visible before its caller looks for a searcher.
    OpenBeforeSearchers,
    /// The last searcher's leaving is visible before it looks for open regions.
    ParkBeforeRegions,
    /// A caller that finds its region finished sees what the region did.
    HandBack,
}
