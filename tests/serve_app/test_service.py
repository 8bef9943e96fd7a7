from outfit import Stylist
from outfit.requests import ScoreRequest
from serve_app.service import Question, answer_together


def test_an_unforeseen_failure_costs_only_its_request(stylist):
    class Faulty(Stylist):
        def answer(self, requests, encoded=None):
            if any("sku13" in request.items for request in requests):
                raise RuntimeError("unforeseen")
            return super().answer(requests, encoded)

    faulty = Faulty(stylist.model)
    asked = [(faulty, "sku2"), (stylist, "sku13"), (faulty, "sku13"), (faulty, "sku3")]
    answers = answer_together([Question(model, ScoreRequest(items=["sku1", item])) for model, item in asked])
    assert isinstance(answers.pop(2), RuntimeError)
    assert answers == [stylist.score(["sku1", item]) for item in ("sku2", "sku13", "sku3")]
