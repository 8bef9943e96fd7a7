import torch
import torch.nn.functional as F

from outfit.training.validation import style_figures


def test_the_objective_favours_the_real_number_of_styles_and_not_the_fewest():
    generator = torch.Generator().manual_seed(0)
    planted = torch.randint(8, (20_000,), generator=generator)

    def agreement(styles):
        def leaders():
            # Fewer styles merge real ones, and more split them by chance. A quarter of the halves mislead.
            real = torch.where(
                torch.rand(20_000, generator=generator) < 0.75,
                planted,
                planted[torch.randperm(20_000, generator=generator)],
            )
            return F.one_hot((real + 8 * torch.randint(2, (20_000,), generator=generator)) % styles, styles).float()

        return style_figures(leaders(), leaders(), leaders())["style_agreement"]

    assert agreement(2) < agreement(4) < agreement(8) > agreement(16)
