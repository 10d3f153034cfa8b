mod clusters;
mod spawners;
