import re
import shutil

import pytest
from PIL import Image

from jobs.demo import demo
from outfit import OutfitError
from outfit.wardrobe.planted import NEUTRAL, STYLES, garments


def test_the_demo_dresses_one_item_in_each_planted_style(ray_cluster, workspace, stylist, tmp_path, capsys):
    # Features are known by the photos' content, so the suite's are reused.
    shutil.copytree(workspace.features, tmp_path / "features")
    demo(str(tmp_path), [f"encoder={stylist.model.recipe.encoder}", "epochs=20", "min_epochs=1"])

    printed = capsys.readouterr().out
    style_of = {item.title: item.style for item in garments().values()}
    looks = [{style_of[title] for title in titles.split(", ")} for titles in re.findall(r"achieved\)\n +(.*)", printed)]
    assert sorted(style for look in looks for style in look - {NEUTRAL}) == sorted(STYLES)
    assert f"outfit serve {tmp_path}/models/default" in printed
    assert Image.open(tmp_path / "reports" / "styles.png").width > 500


def test_the_demo_leaves_a_real_workspace_alone(workspace):
    with pytest.raises(OutfitError, match="holds another dataset"):
        demo(workspace.root)
