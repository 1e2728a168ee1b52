import pytest

from mcp_typeahead import Caller, RequestError
from mcp_typeahead.testing import FakeHost

BRANCHES = """\
* (HEAD detached at 1a2b3c4)
  fix-login
+ main
  remotes/origin/HEAD -> origin/main
  remotes/origin/main"""


def git_branch(repo_path, branch_type, contains=None):
    if contains not in (None, "v1.0", "1a2b3c4", "FIX-LOGIN"):
        raise ValueError("malformed object name")
    return "" if contains else BRANCHES


CALLER = Caller(host=FakeHost(git_branch=git_branch))


@pytest.fixture
def checked_out(load_provider):
    git = load_provider("git")

    def resolve(text):
        sent = {"repo_path": "/repo", "branch_name": text}
        return git.resolve("git_checkout", sent, caller=CALLER)["branch_name"]

    return resolve


def test_only_branches_are_suggested(load_provider):
    answer = load_provider("git").complete("revision", "", {"repo_path": "/repo"}, caller=CALLER)
    assert answer.values == ["fix-login", "main", "origin/main"]


def test_a_branch_is_corrected_or_refused(checked_out):
    assert checked_out("Fix Login") == "fix-login"
    with pytest.raises(RequestError, match="fix-login"):
        checked_out("fix-logn")


def test_a_server_whose_tools_have_no_hints_gets_only_exact_branches(load_provider):
    sent = {"repo_path": "/repo", "branch_name": "Fix Login"}
    with pytest.raises(RequestError, match="fix-login"):
        load_provider("git").resolve("git_checkout", sent, caller=CALLER, may_destroy=True)


def test_other_revisions_pass_as_they_are(checked_out):
    texts = ["HEAD", "HEAD~1", "main^", "HEAD@{1}", "origin/main", "v1.0", "1a2b3c4"]
    assert list(map(checked_out, texts)) == texts


def test_a_tag_is_not_taken_for_a_branch_that_it_resembles(checked_out):
    assert checked_out("FIX-LOGIN") == "FIX-LOGIN"
