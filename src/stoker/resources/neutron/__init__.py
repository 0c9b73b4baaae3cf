"""The OS::Neutron:: types."""
