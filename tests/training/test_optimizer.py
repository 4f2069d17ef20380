import pytest
import torch
from torch.optim import lr_scheduler

from gnnsna.settings import TrainSettings
from gnnsna.training.optimizer import lr_factor, optimizer_for


class Runs(torch.nn.Linear):
    def parameter_groups(self):
        return {"output": [self.bias]}


SCHEDULERS = {
    None: lambda optimizer: lr_scheduler.ConstantLR(optimizer, 1.0),
    "cosine": lambda optimizer: lr_scheduler.CosineAnnealingLR(optimizer, 8),
    "linear": lambda optimizer: lr_scheduler.LinearLR(optimizer, 1.0, 0.0, 8),
}


@pytest.mark.parametrize("schedule", SCHEDULERS)
@pytest.mark.parametrize(
    ("name", "kind"), [("adam", torch.optim.Adam), ("adamw", torch.optim.AdamW)]
)
def test_it_steps_as_torchs_own_classes_do(name, kind, schedule):
    torch.manual_seed(0)
    ours, theirs, x = Runs(5, 3), Runs(5, 3), torch.randn(4, 5)
    theirs.load_state_dict(ours.state_dict())
    rates = {"lr": 0.1, "weight_decay": 0.3, "output_weight_decay": 0.0}
    train = TrainSettings(epochs=8, optimizer=name, schedule=schedule, **rates)
    optimizer = optimizer_for(ours, train, runs=3)
    groups = [{"params": [theirs.weight]}, {"params": [theirs.bias], "weight_decay": 0}]
    reference = kind(groups, lr=0.1, weight_decay=0.3)
    scheduler = SCHEDULERS[schedule](reference)
    for epoch in range(1, 9):
        optimizer.step(ours(x).sin().sum(), lr_factor(train, epoch))
        reference.zero_grad()
        theirs(x).sin().sum().backward()
        reference.step()
        scheduler.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())
