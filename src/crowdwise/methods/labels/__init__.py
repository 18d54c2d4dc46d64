"""Methods for labels. A new one is a file here and a line below."""

from crowdwise.methods.labels import auto, dawid_skene, stackingnet, vote

METHODS = (
    auto.METHOD,
    vote.METHOD,
    dawid_skene.METHOD,
    stackingnet.METHOD,
)
