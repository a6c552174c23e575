import torch
import torch.nn.functional as F
from hypothesis import given
from torch_geometric.utils import to_undirected

from sessiongraph.data import Sessions, collate
from sessiongraph.nn import ContextClustering, SessionItemSAGE, WalkSampler
from sessiongraph.transforms import SessionItemGraph, session_item_edges
from tests.helpers import examples_of, session_lists


def edges_of(lists):
    return session_item_edges(Sessions.from_lists(lists))


def test_the_multigraph_has_an_edge_for_each_click():
    graph = SessionItemGraph(num_items=9)(collate(examples_of([[4, 2, 4, 0], [2, 1]])[2:]))
    assert (graph["session"].num_nodes, graph["item"].num_nodes) == (2, 9)
    assert graph["session", "item"].edge_index.tolist() == [[0, 0, 0, 1], [4, 2, 4, 2]]
    assert torch.equal(graph["session", "item"].edge_index, edges_of([[4, 2, 4], [2]]))


@given(session_lists)
def test_it_equals_two_sage_layers_on_the_whole_graph(lists):
    sage, (session, item) = SessionItemSAGE(8, max_degree=5), edges_of(lists)
    one_way = torch.stack([session, item + len(lists)])
    edges = torch.cat([one_way, one_way.flip(0)], dim=1)
    x = sage.degree(edges[0].bincount(minlength=len(lists) + 8).clamp(max=5))
    expected = F.normalize(sage.second(sage.first(x, edges).relu(), edges))[: len(lists)]
    torch.testing.assert_close(sage(edges_of(lists), (len(lists), 8)), expected)


def test_an_unseen_session_is_embedded_from_its_own_items():
    sage, edges = SessionItemSAGE(8), edges_of([[0, 1, 1], [1, 2], [3]])
    states = sage.item_states(edges, (3, 4))
    later = sage.embed(states, edges_of([[3, 0], [2, 1]]), 2)
    torch.testing.assert_close(later[1], sage(edges, (3, 4))[1])
    torch.testing.assert_close(later[:1], sage.embed(states, edges_of([[3, 0]]), 1))


def test_the_sampled_loss_uses_the_same_encoder():
    """All of a node's neighbours look alike here, so sampling changes nothing."""
    sage, edges = SessionItemSAGE(8), edges_of([[0, 0], [0, 0], [0, 0]])
    walks = WalkSampler(edges)(torch.arange(4))
    assert walks.degree[:, :5].tolist() == [[2, 6, 2, 6, 2]] * 3 + [[6, 2, 6, 2, 6]]
    x, both = sage.degree(torch.tensor([2, 6])), to_undirected(torch.tensor([[0], [1]]))
    z = F.normalize(sage.second(sage.first(x, both).relu(), both))[(walks.degree == 6).long()]
    is_near = (torch.arange(8) < 4).float().expand(4, -1)
    expected = F.binary_cross_entropy_with_logits((z[:, :1] * z[:, 1:]).sum(-1), is_near)
    torch.testing.assert_close(sage.loss(walks), expected)


def test_neighbours_are_drawn_by_their_edges():
    drawn = WalkSampler(edges_of([[5, 5, 5, 9]])).neighbours(torch.tensor([0, 2]), 4000)
    assert abs((drawn[0] == 1).float().mean() - 0.75) < 0.03
    assert set(drawn[0].tolist()) == {1, 2}
    assert set(drawn[1].tolist()) == {0}


def test_clusters_are_found_and_never_outnumber_the_sessions():
    x, clustering = torch.eye(3).repeat(5, 1), ContextClustering(40)
    clustering.fit(x)
    assert len(clustering.centres) == 3
    torch.testing.assert_close(clustering.centres[clustering(x + 0.1)], x)
